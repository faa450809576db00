"""Bringing an index up to date with folders: survey, follow moves, describe what is new, remove what is gone."""

import os
import tempfile
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field

from cbir.errors import ImageError
from cbir.indexing.commits import Change, commit_in_batches
from cbir.indexing.describe import Describer
from cbir.indexing.moves import Recognised, is_gone, recognise
from cbir.indexing.removals import suspect_losses
from cbir.indexing.survey import Survey
from cbir.indexing.walk import Walk, is_within
from cbir.phrases import counted
from cbir.records import Failure, Progress, Report
from cbir.store import Addition, Store, StoredFile, Writer


def real_roots(folders: Iterable[str | os.PathLike[str]]) -> list[str]:
    """The folders as real paths, without those that lie in another."""
    roots: list[str] = []
    for folder in sorted({os.path.realpath(os.fsdecode(folder)) for folder in folders}):
        if not any(is_within(folder, root) for root in roots):
            roots.append(folder)
    return roots


@dataclass
class Sync:
    store: Store
    describer: Describer
    walk: Walk
    dry_run: bool
    confirm_removal: bool
    threads: int
    progress: Progress | None
    executor: Executor | None
    report: Report = field(default_factory=Report)

    def run(self) -> Report:
        if not self.dry_run:
            self.store.check_writable()
        with tempfile.SpooledTemporaryFile(1 << 18, "w+") as spool:
            with self.store.snapshot() as snapshot:
                survey = Survey(snapshot, self.walk, spool)
                unadopted = [root for root in self.walk.roots_with_images if not snapshot.folders.covers(root)]
            self.report.unchanged = survey.n_unchanged
            self.report.failed += self.walk.failed
            self._write(sorted(unadopted), Writer.adopt_folder)

            gone = [file for file in survey.unseen if is_gone(file.path)]
            recognised = self._follow_moves(survey, gone)
            left = {move.old_path for move in recognised}
            occupied = {file.path for file in survey.unseen} - left
            self.report.removed = sum(move.path in occupied for move in recognised)
            occupied |= {move.path for move in recognised if move.is_edited}
            self._describe(survey, occupied, {move.path for move in recognised if not move.is_edited})
        self._remove([file for file in gone if file.path not in left], survey)
        return self.report

    def _follow_moves(self, survey: Survey, gone: list[StoredFile]) -> list[Recognised]:
        gone = gone + [file for file in survey.elsewhere if is_gone(file.path)]
        recognised = list(recognise(survey, gone, self.threads)) if survey.unseen or survey.elsewhere else []
        self.report.moved = sum(move.path != move.old_path for move in recognised)
        self.report.unchanged += len(recognised) - self.report.moved
        # All at once, since files may have taken each other's names.
        self._write([recognised] if recognised else [], _move)
        return recognised

    def _describe(self, survey: Survey, occupied: set[str], settled: set[str]) -> None:
        paths = (path for path, _, _ in survey.pending() if path not in settled)

        def count(path: str) -> None:
            self.report.updated += path in occupied
            self.report.added += path not in occupied

        def additions() -> Generator[Addition, None, None]:
            outcomes = self.describer.describe_all(((path, path) for path in paths), self.threads, self.executor)
            for done, (path, outcome) in enumerate(outcomes, 1):
                if isinstance(outcome, ImageError):
                    self.report.failed.append(Failure(path, outcome.cause))
                else:
                    count(path)
                    yield Addition(outcome, path=path)
                if self.progress:
                    self.progress(done, survey.n_pending - len(settled))

        if self.dry_run:
            for path in paths:
                count(path)
        else:
            with closing(additions()) as stream:
                self._write(stream, _put)

    def _remove(self, gone: list[StoredFile], survey: Survey) -> None:
        held: set[str] = set()
        for folder, oddity, files in suspect_losses(gone, self.walk, survey.n_entries):
            self.report.failed = [failure for failure in self.report.failed if failure.source != folder]
            if not self.confirm_removal:
                held.update(file.id for file in files)
                kept = counted(len(files), "entry was", "entries were")
                cause = (
                    f"it {oddity}, as if a disk were unplugged, so {kept} kept. "
                    "If the files are really gone, sync with --confirm-removal (confirm_removal=True)"
                )
                self.report.failed.append(Failure(folder, cause))
        # Describing may have taken hours, so look again.
        removed = [file for file in gone if file.id not in held and is_gone(file.path)]
        self.report.held = len(held)
        self.report.removed += len(removed)
        self._write(removed, _remove)

    def _write(self, changes: Iterable[Change], apply: Callable[[Writer, Change], object]) -> None:
        if not self.dry_run:
            commit_in_batches(self.store, changes, apply)


def _move(writer: Writer, moves: list[Recognised]) -> None:
    travellers = {id: move for move in moves for id in writer.ids_at(move.old_path)}
    for id, move in travellers.items():
        for overwritten in writer.ids_at(move.path):
            if overwritten not in travellers:
                writer.remove(writer.slot_of(overwritten))
        writer.set_file(writer.slot_of(id), move.path, move.fingerprint)
    writer.forget_empty_folders()


def _put(writer: Writer, addition: Addition) -> None:
    ids: Sequence[str | None] = writer.ids_at(str(addition.path)) or [None]
    for id in ids:
        writer.put(addition._replace(id=id))


def _remove(writer: Writer, file: StoredFile) -> None:
    if file.id in writer.ids_at(file.path):  # unless another writer has moved or replaced it since the survey
        writer.remove(writer.slot_of(file.id))
