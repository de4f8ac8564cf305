"""Having the latest model read a recording's stored faces."""

from sqlalchemy import delete, select

from engine import archive
from engine.model import Analyser
from engine.predictions import Predictions
from webapp.analyses.models import Analysis
from webapp.analyses.service import trained_model
from webapp.database import db
from webapp.jobs.run import Run
from webapp.recordings import face_store
from webapp.recordings.models import Recording
from webapp.subjects.service import lock_subject
from webapp.training.fitting import recognisers_of


def analyse(recording: Recording, run: Run) -> None:
    model, reading = trained_model(recording.subject), recording.reading
    analyser = Analyser(recognisers_of(model))
    progress = run.stage("Recognising expressions")
    parts = [Predictions.none(len(model.labels))]
    for faces in face_store.batches(recording.faces_folder):
        parts.append(analyser.feed(faces))
        progress(faces.ticks[-1] / recording.ticks)
    packed = archive.pack(Predictions.concatenate(parts).to_arrays())

    lock_subject(recording.subject_id)
    # What was said of an earlier reading was said of another face.
    of_another = (Analysis.recording_id == recording.id, Analysis.reading != recording.reading)
    db.session.execute(delete(Analysis).where(*of_another))
    if not db.session.scalar(select(Analysis.id).filter_by(model_id=model.id, reading=reading)):
        db.session.add(
            Analysis(recording_id=recording.id, model_id=model.id, reading=reading, packed=packed)
        )
