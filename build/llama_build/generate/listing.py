"""Describes a row for `llama-build matrix --json`, from which the workflows make their jobs."""

from llama_build.generate.evidence import standing_evidence
from llama_build.job import Job


def describe(job: Job) -> dict[str, object]:
    row, settings, evidence = job.row, job.settings, standing_evidence(job)
    return {
        "platform": row.platform.name,
        "backend": row.name,
        "kind": row.backend.kind,
        "optin": row.optin,
        "release": row.release,
        "distribution": job.distribution,
        "tag": f"py3-none-{row.platform.tag}",
        "build_host": settings.build_host,
        "runner": settings.runner,
        "smoke_runner": job.matrix.recipes.runners.get(row.platform.name, settings.runner),
        "build_id": job.build_id,
        "recipe_id": job.recipe_id,
        "evidence": {"level": evidence.level, "stale": evidence.is_stale(job)},
    }
