"""Where worktrees find the project's dependencies, and whether those are built."""

import os
import shlex
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from askfirst.errors import AskfirstError
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module, ModuleGraph
from askfirst.lean.names import parts_of
from askfirst.lean.project import CONFIGURATION, Project
from askfirst.workspace import artifacts, sharing
from askfirst.workspace.repository import Repository, list_tracked_files


class Dependencies:
    """Those in the repository are checked out in the first worktree, and the rest mirrored. All share them."""

    def __init__(self, project: Project, repository: Repository, cache: Path) -> None:
        self._all = project.dependencies
        self._project = project
        self._root = repository.root
        self._cache = cache
        self._places: dict[str, Path] = {}
        sharing.require_fetched(self._all)
        self.inner = [
            dependency.folder
            for dependency in self._all
            if dependency.is_in_place
            and dependency.folder.is_relative_to(self._root)
            and repository.files(self._root, *(str(dependency.folder / name) for name in CONFIGURATION))
        ]
        self._mirrored = [dependency for dependency in self._all if dependency.folder not in self.inner]
        self._verified_modules: set[str] = set()
        for dependency in self._all:
            is_supplied = dependency.is_in_place and dependency.folder.is_relative_to(self._root)
            if is_supplied and (file := sharing.find_tracked_product(dependency.folder)):
                raise AskfirstError(
                    f"The dependency {dependency.name} has the build product {file} in git, and askfirst trusts only"
                    " what you built; `git rm -r` its `.lake`, and run `lake build`."
                )

    @property
    def places(self) -> tuple[Path, ...]:
        return tuple(self._places.values())

    @property
    def originals(self) -> tuple[Path, ...]:
        """What the mirrors link to."""
        return tuple(path for dependency in self._mirrored for path in sharing.list_mounts(dependency, self._root))

    def identity(self) -> list[object]:
        """Data that changes when a dependency outside the repository does."""
        return [sharing.identity(dependency) for dependency in self._mirrored]

    def require_confirmed(self, recipient: str, shared: Collection[str]) -> None:
        """Raise `AskfirstError` if `recipient` could get a package outside the repository that only the project chose.

        The person confirms such a package by running Lake in the project, or by listing its directory in `shared`.
        """
        folder = self._project.folder
        listed = {(folder / path).resolve() for path in shared}
        outside = [d for d in self._all if not d.folder.is_relative_to(self._root) and d.folder not in listed]
        if outside and (not (folder / ".lake").is_dir() or list_tracked_files(folder, ".lake")):
            path = shlex.quote(os.path.relpath(outside[0].folder, folder))
            raise AskfirstError(
                f"The dependency {outside[0].name} is outside the repository, at {path}, and {recipient} could get its"
                f" source; to allow that, run `lake build` in the project, or pass `--share-ignored {path}`."
            )

    def place(self, worktree: Path) -> None:
        for dependency in self._all:
            if dependency.folder in self.inner:
                place = worktree / dependency.folder.relative_to(self._root)
                if (dependency.folder / ".lake/build").is_dir():
                    sharing.copy_build(dependency.folder / ".lake/build", place / ".lake/build")
            else:
                place = sharing.mirror(dependency, self._cache, self._root, refresh=False)
            self._places[dependency.name] = place

    def share_with(self, project: Path) -> None:
        sharing.point_at(project, self._places, self._all)

    async def unbuildable(
        self, lake: Lake, graph: ModuleGraph, modules: Sequence[Module] | None = None
    ) -> dict[str, str]:
        """Return why each of `modules`, by default all of `graph`, cannot be built for lack of a built dependency.

        Raise `AskfirstError` if one of those is a module that a plain `lake build` builds.
        """
        if not self._all:
            return {}
        modules = list(graph) if modules is None else modules
        roots = [folder for folder in lake.sources() if any(map(folder.is_relative_to, self.places))]

        def foreign(modules: Iterable[Module]) -> set[str]:
            imported = {name for module in modules for name in module.imports if name not in graph}
            return {n for n in imported if any(Path(f"{root.joinpath(*parts_of(n))}.lean").exists() for root in roots)}

        imported = foreign(modules) - self._verified_modules
        if await self._are_built(lake, imported) or await self._restore_artifacts(lake, imported):
            return {}
        for dependency in self._mirrored:
            sharing.mirror(dependency, self._cache, self._root, refresh=True)
        if await self._are_built(lake, imported) or await self._restore_artifacts(lake, imported):
            return {}
        default = {module.name for module in graph.built_by_default()}
        essential = foreign(module for module in modules if module.name in default or not default)
        if not await self._are_built(lake, essential):
            advice = sharing.how_to_build(
                self._all, [] if default else [library.name for library in self._project.libraries]
            )
            raise AskfirstError(f"The project's dependencies are not built, or are out of date; {advice}.")
        unbuilt = {name for name in imported - essential if not await self._are_built(lake, [name])}
        needy = graph.downstream(module.name for module in graph if unbuilt & set(module.imports))
        return {
            module.name: f"it needs a dependency that is not built; run `lake build +{module.name}`" for module in needy
        }

    async def _are_built(self, lake: Lake, names: Collection[str]) -> bool:
        """Return whether the dependencies' modules `names` and their imports are up to date."""
        if is_built := (await lake.build(names, "--no-build")).ok:
            self._verified_modules.update(names)
        return is_built

    async def _restore_artifacts(self, lake: Lake, names: Collection[str]) -> bool:
        """Copy the modules `names` out of the person's artifact cache, and return whether they are then built."""
        folder = self._project.folder
        cache = artifacts.find_artifact_cache(folder, lake.toolchain)
        if not cache or (os.environ.get("LAKE_CACHE_DIR") == "" and sharing.find_tracked_product(folder)):
            return False
        await artifacts.restore_artifacts(lake, cache, self._places, self._all, names)
        return await self._are_built(lake, names)
