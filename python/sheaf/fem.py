"""Poisson's equation, heat, elasticity and plasticity by finite elements."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _input, _ranks
from ._arrays import NUMPY, Floats, cupy_kind
from ._meshes import ELEMENTS, Mesh
from ._run import Result, to_result, wants_report

__all__ = ["Mesh", "Model"]


class Model:
    """A problem on its mesh, checked once.

    Parameters
    ----------
    mesh : path, Mesh, (points, cells), meshio.Mesh or dict
        A dict is the YAML's section, such as ``{"box": {"size": [1, 1], "cells": [8, 8]}}``. Nodes that no cell uses
        are left out, with a warning.
    physics : {"poisson", "heat", "plane_stress", "plane_strain", "elasticity"}
    materials, boundary : list of dicts, optional
        As in the YAML. Wherever that takes an expression, this takes a function ``f(points)`` or ``f(points, t)``,
        with ``points`` of the shape (n, 3). It gives a value for each, or for a vector a row for each. A boundary's
        ``where`` gives True at its nodes.
    space : {"auto", "openmp", "cuda"}
    comm : mpi4py communicator, optional
        The matrices and the load are not offered on several ranks.
    **keys
        The other keys of ``problem: fem``, such as ``analysis``, ``gravity``, ``time``, ``probes`` and ``solver``.

    Notes
    -----
    The matrices and the load are over all unknowns, fixed ones too, with each node's components side by side. A
    body without supports has them too, and only `solve` refuses it.

    Examples
    --------
    >>> import sheaf
    >>> model = sheaf.fem.Model({"box": {"size": [1, 1], "cells": [4, 4]}}, physics="poisson",
    ...                         boundary=[{"exterior": True, "value": lambda p: p[:, 0] + 2 * p[:, 1]}])
    >>> result = model.solve()
    >>> float(abs(result.u - result.points @ [1, 2, 0]).max()) < 1e-7, model.stiffness().shape
    (True, (25, 25))
    """

    def __init__(
        self,
        mesh: Any,
        physics: str,
        *,
        materials: Sequence[Mapping[str, Any]] | None = None,
        boundary: Sequence[Mapping[str, Any]] | None = None,
        space: str = "auto",
        comm: Any = None,
        **keys: Any,
    ) -> None:
        document = {"problem": "fem", "mesh": mesh, "physics": physics, "execution": {"space": space}}
        document |= _input.given_only(materials=materials, boundary=boundary) | keys
        self._comm = comm
        self._document = _input.to_document(document)  # it keeps the functions alive
        self._model = _core.FemModel(self._document, _ranks.handle_of(comm))

    @property
    def points(self) -> Floats:
        """x, y and z of each node, after any refinement."""
        return self._model.points()

    @property
    def cells(self) -> dict[str, NDArray[np.int32]]:
        """The nodes of the body's cells, in Gmsh's order, by element."""
        blocks = self._model.cells()
        parts = {each: [nodes for number, nodes in blocks if number == each.gmsh] for each in ELEMENTS}
        return {each.name: np.concatenate(own).reshape(-1, each.nodes) for each, own in parts.items() if own}

    def solve(self, *, report: bool | None = None) -> Result:
        """Run the analysis.

        Parameters
        ----------
        report : bool, optional
            Whether to draw the report; by default, in a notebook.

        Returns
        -------
        Result
            With a row for each node in ``points``, and in ``u`` or ``temperature`` and ``flux``; or in
            ``displacement``, ``stress`` (xx, yy, zz, xy, yz, xz) and ``von_mises``, with ``strain`` and
            ``principal_stress``. Modes are in ``shapes``, and a load case's fields in ``arrays["NAME.stress"]``
            and so on. The program's CSV files are tables. Reactions, frequencies and probes are in ``results``.
        """
        return to_result(self._model.solve(wants_report(report)), self._comm)

    def stiffness(self, time: float = 0.0, *, device: bool = False) -> Any:
        """With convection and springs: SciPy's CSR array, or with `device` CuPy's matrix."""
        return self._matrix(time, device)

    def mass(self, *, device: bool = False) -> Any:
        """The mass, from the materials' ``density``, for heat times their ``specific_heat``."""
        return self._matrix(None, device)

    def load(self, time: float = 0.0, *, device: bool = False) -> Any:
        """Of the sources and the boundaries: NumPy's array, or with `device` CuPy's."""
        kind = cupy_kind() if device else NUMPY
        return kind.own(self._model.load(time, kind.empty))

    def fixed(self, time: float = 0.0) -> tuple[NDArray[np.int32], Floats]:
        """The unknowns that boundaries fix, and their values."""
        return self._model.fixed(time)

    def _matrix(self, time: float | None, device: bool) -> Any:
        kind = cupy_kind() if device else NUMPY
        sparse = importlib.import_module("cupyx.scipy.sparse" if device else "scipy.sparse")
        offsets, columns, values = map(kind.own, self._model.matrix(time, kind.empty))
        make = sparse.csr_matrix if device else sparse.csr_array
        return make((values, columns, offsets), shape=(len(offsets) - 1,) * 2)
