"""The WSGI application, for a server of your own: `gunicorn wsgi:app`."""

from webapp.app import create_server_app

app = application = create_server_app()
