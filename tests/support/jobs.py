"""Running a subject's jobs in this process, for tests and benchmarks."""

from contextlib import closing

from webapp.workers.inline import JobBatch


def run_jobs(subject_id):
    """Run jobs until the subject has none left. Returns them, ended."""
    with closing(JobBatch([subject_id])) as batch:
        return batch.finish(subject_id)
