"""Finite elements for Poisson's equation, heat conduction, elasticity and plasticity."""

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
    """A finite-element model: a mesh with its materials, boundary conditions and loads.

    Use any consistent system of units.

    Parameters
    ----------
    mesh : path, Mesh, (points, cells), meshio.Mesh or dict
        The mesh, or the path of a Gmsh file. A dict has the keys of the YAML section ``mesh``, such as
        ``{"box": {"size": [1, 1], "cells": [8, 8]}}``. Nodes that belong to no element are dropped, with a warning.
    physics : "poisson", "heat", "plane_stress", "plane_strain" or "elasticity"
        The equation to solve.
    materials : list of dicts, optional
        The materials, with the keys of a YAML input, such as ``[{"youngs_modulus": 210e3, "poisson_ratio": 0.3}]``.
    boundary : list of dicts, optional
        The boundary conditions and loads, such as ``[{"group": "xmin", "displacement": 0}]``.
    space : {"auto", "openmp", "cuda"}
        Where to compute: "openmp" is the CPU and "cuda" is the GPU. "auto" lets sheaf choose.
    comm : mpi4py communicator, optional
        The MPI ranks that share the work. Each rank must pass the same input and make the same calls.
    **keys
        Any other keys of a YAML input for ``problem: fem``, such as ``analysis``, ``gravity``, ``time``, ``probes`` and
        ``solver``.

    Notes
    -----
    Wherever a YAML input takes an expression, you may pass a function ``f(points)`` or ``f(points, t)``. ``points`` has
    the shape (n, 3), and the function returns n values, or n rows for a vector quantity. A function for a boundary's
    ``where`` returns True at the boundary's nodes.

    `stiffness`, `mass` and `load` cover all degrees of freedom, including the constrained ones, and the components of a
    node are consecutive. They work for an unsupported body too, but not on several MPI ranks.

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
        if isinstance(output := keys.get("output"), Mapping) and "directory" in output:
            raise ValueError("a Model writes no files; sheaf.run takes the same keys, and does")
        document = {"problem": "fem", "mesh": mesh, "physics": physics}
        document["execution"] = {"space": space, **(keys.pop("execution", None) or {})}
        document |= _input.given_only(materials=materials, boundary=boundary) | keys
        self._comm = comm
        self._document = _input.to_document(document)  # it keeps the functions alive
        self._model = _core.FemModel(self._document, _ranks.handle_of(comm))

    @property
    def points(self) -> Floats:
        """The coordinates of the nodes after any refinement, as an array of shape (nodes, 3)."""
        return self._model.points()

    @property
    def cells(self) -> dict[str, NDArray[np.int32]]:
        """The connectivity for each element type: a row of node indices for each element, in Gmsh's node order."""
        blocks = self._model.cells()
        parts = {each: [nodes for number, nodes in blocks if number == each.gmsh] for each in ELEMENTS}
        return {each.name: np.concatenate(own).reshape(-1, each.nodes) for each, own in parts.items() if own}

    def solve(self, *, report: bool | None = None) -> Result:
        """Run the analysis.

        Parameters
        ----------
        report : bool, optional
            Whether to make the HTML report. By default it is made only in a notebook.

        Returns
        -------
        Result
            Its arrays have a row for each node in ``points``. Poisson's equation gives ``u``, and heat conduction gives
            ``temperature`` and ``flux``. A solid gives ``displacement``, ``stress`` (xx, yy, zz, xy, yz, xz),
            ``von_mises``, ``strain`` and ``principal_stress``. Mode shapes are in ``shapes``, and the fields of a load
            case have names such as ``arrays["NAME.stress"]``. Reactions, frequencies and probes are in ``results``.
        """
        return to_result(self._model.solve(wants_report(report)), self._comm)

    def stiffness(self, time: float = 0.0, *, device: bool = False) -> Any:
        """Assemble the stiffness or conductivity matrix, including convection and springs.

        Parameters
        ----------
        time : float
            The time at which to evaluate time-dependent coefficients.
        device : bool
            If True, return a CuPy matrix on the GPU instead of a SciPy array.

        Returns
        -------
        sparse matrix
            The matrix in CSR format.
        """
        return self._matrix(time, device)

    def mass(self, *, device: bool = False) -> Any:
        """Assemble the mass matrix from the materials' ``density``, in the same form as `stiffness`.

        For heat conduction this is the capacity matrix, from ``density`` times ``specific_heat``.
        """
        return self._matrix(None, device)

    def load(self, time: float = 0.0, *, device: bool = False) -> Any:
        """Assemble the load vector at `time`, from the sources and the boundary conditions.

        The result is a NumPy array, or a CuPy array if `device` is True.
        """
        kind = cupy_kind() if device else NUMPY
        return kind.own(self._model.load(time, kind.empty))

    def fixed(self, time: float = 0.0) -> tuple[NDArray[np.int32], Floats]:
        """Return the indices of the constrained degrees of freedom, and their prescribed values at `time`."""
        return self._model.fixed(time)

    def _matrix(self, time: float | None, device: bool) -> Any:
        kind = cupy_kind() if device else NUMPY
        sparse = importlib.import_module("cupyx.scipy.sparse" if device else "scipy.sparse")
        offsets, columns, values = map(kind.own, self._model.matrix(time, kind.empty))
        make = sparse.csr_matrix if device else sparse.csr_array
        return make((values, columns, offsets), shape=(len(offsets) - 1,) * 2)
