"""A stored model's FEMap, which is drawn without opening the model."""

from engine import archive
from femap.plotting.map_picture import MapPicture
from webapp.studies.service import palette
from webapp.training.models import StoredModel


def picture_of(model: StoredModel) -> MapPicture:
    title = f"FEMap of {model.subject.code}, model {model.number}"
    arrays, colours = archive.unpack(model.map_arrays), palette(model.study)
    return MapPicture(title, model.labels, model.categories, model.cells, arrays, colours)
