#pragma once

// Finite-element results for ParaView. Link sheaf::io for this.

#include "sheaf/formats/file.hpp"
#include "sheaf/formats/vtk.hpp"
#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::formats {

/// Gives the path at which to write a file of this name.
using PathForName = std::function<std::filesystem::path(const std::string&)>;

/// Writes STEM.vtu, or on several ranks a piece for each and STEM.pvtu, and returns the name to
/// open. All ranks call it. `further` fields are at the state's nodes. Throws as write_vtu does.
std::string write_fem_state(const PathForName& path_for, const std::string& stem, const Mesh& mesh,
                            Physics physics, const FemState& state, const Communicator& ranks = {},
                            const FileProgress& progress = {},
                            const std::vector<VtuField>& further = {});

/// The same for all the shapes in one file, as the fields mode_1, mode_2 and so on.
std::string write_fem_modes(const PathForName& path_for, const std::string& stem, const Mesh& mesh,
                            Physics physics, const std::vector<Mode>& modes,
                            const Communicator& ranks = {});

/// The three principal stresses of each node, greatest first.
[[nodiscard]] std::vector<double> principal_field(const FemState& state);

}  // namespace sheaf::formats
