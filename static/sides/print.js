// On the document, since the page may be updated in place.
document.addEventListener("click", (event) => {
  if (event.target.closest("[data-print]")) window.print();
});
