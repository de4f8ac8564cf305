"""The job that analyses a recording's stored faces with a model."""

from sqlalchemy import delete, select

from engine import archive
from webapp.analyses.models import StoredAnalysis
from webapp.database import db
from webapp.jobs.run import Run
from webapp.recordings.models import Recording
from webapp.subjects.service import begin_change
from webapp.training.fitting import open_model, runnable_model


def analyse(recording: Recording, run: Run) -> None:
    stored = runnable_model(recording.subject, run)
    model, reading, faces = open_model(stored), recording.reading, recording.current_faces()
    progress = run.stage("Recognising expressions")
    packed = archive.pack(model.predict(faces.batches(progress=progress)).to_arrays())

    begin_change(recording.subject_id)
    # Delete analyses of the face that was followed before.
    of_another = (
        StoredAnalysis.recording_id == recording.id,
        StoredAnalysis.reading != recording.reading,
    )
    db.session.execute(delete(StoredAnalysis).where(*of_another))
    if not db.session.scalar(
        select(StoredAnalysis.id).filter_by(model_id=stored.id, reading=reading)
    ):
        db.session.add(
            StoredAnalysis(
                recording_id=recording.id, model_id=stored.id, reading=reading, packed=packed
            )
        )
