#pragma once

// Abaqus and CalculiX decks of solid, plane or axisymmetric elements. Link sheaf::io for this.

#include <map>
#include <memory>

#include "sheaf/formats/mesh_file.hpp"
#include "sheaf/formats/result_table.hpp"
#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::formats {

namespace detail::deck {
struct Model;
}

/// By its name: .inp in any letter case, plain or gzipped.
[[nodiscard]] bool is_deck(const std::filesystem::path& path);

/// The nodes and elements alone, with the sets and surfaces as groups. Throws InputError.
[[nodiscard]] MeshFile read_deck_mesh(const std::filesystem::path& path,
                                      const GmshReadOptions& options = {});

struct DeckStep {
  int number = 0;  ///< From 1.
  std::string name;
  FemProblem problem;
};

/// What a caller sees of a run. Each may be empty.
struct DeckObserver {
  std::function<void(const DeckStep&, const FemState&)> on_output;  ///< As in FemOptions.
  std::function<void(const DeckStep&, const FemResult&)> on_step;
};

class Deck {
 public:
  /// Throws InputError, which lists every keyword that would change the answer and that sheaf
  /// lacks.
  explicit Deck(const std::filesystem::path& path, const GmshReadOptions& options = {});

  /// It has a group for each section, and for each surface of a tie.
  [[nodiscard]] const Mesh& mesh() const;
  [[nodiscard]] std::vector<double> node_numbers()
      const;  ///< The deck's, for each node of the mesh.
  [[nodiscard]] int steps() const;
  [[nodiscard]] const Notes& notes() const;
  /// The deck, and each file that it includes.
  [[nodiscard]] std::vector<std::pair<std::filesystem::path, Checksum>> files() const;

  /// Checks every step, and returns the plan of the largest. These two throw as plan_fem does, but
  /// InputError in place of FemError.
  [[nodiscard]] FemPlan plan(Space space, const FemOptions& options = {}) const;

  /// Solves step after step, until one fails. The first rank gets what *NODE PRINT and *EL PRINT
  /// ask for, as a table for each quantity.
  std::map<std::string, ResultTable> solve(Space space, const DeckObserver& observer,
                                           const FemOptions& options = {},
                                           const Monitor& monitor = {}) const;

 private:
  std::shared_ptr<const detail::deck::Model> model_;
};

}  // namespace sheaf::formats
