#pragma once

// The parts of reading a fem input.

#include "problems/fem/fem.hpp"

namespace sheaf::drivers::fem {

// read_fields.cpp

const std::vector<input::Value>& items_of(const input::Value& parent, const char* key);
/// A list's items, or a lone value; none if the key is absent.
std::span<const input::Value> one_or_more(const input::Value& parent, const char* key);
std::vector<double> reals(const input::Value& parent, const char* key);
/// Made up with zeros; all zeros if the key is absent.
std::array<double, 3> point_in(const input::Value& parent, const char* key);
std::vector<std::array<double, 2>> pairs_in(const input::Value& rows);
Axes read_axes(const input::Value& axes);

/// Numbers and expressions, for one physics.
class FieldReader {
 public:
  /// `section` is the whole input, or its `heat`.
  FieldReader(run::Job& running, const input::Value& own, Physics kind)
      : job(running), section(own), physics(kind), components(components_of(kind)) {}

  [[nodiscard]] Field field(const input::Value& value, bool capital_t_is_time = false) const;
  /// A temperature cannot depend on itself, so there T can only mean the time.
  [[nodiscard]] Field temperature(const input::Value& value) const {
    return field(value, section.has("time"));
  }
  /// None, one, or one for each item of a list, which must have one for each component.
  [[nodiscard]] std::vector<Field> fields(const input::Value& parent, const char* key) const;
  /// Fails at a key that is only for the other kind of physics.
  void refuse_misplaced(const input::Value& parent, std::initializer_list<const char*> scalar,
                        std::initializer_list<const char*> elastic) const;

  /// Whether t has a meaning: a time, or the count of the load steps.
  [[nodiscard]] bool timed() const;

  run::Job& job;
  const input::Value& section;
  Physics physics;
  int components;
};

// read.cpp

/// The items of FemProblem::boundaries, in their order.
std::vector<const input::Value*> boundary_items(const input::Value& section);
/// The name of the group that a boundary's `where` makes.
std::string group_for(const input::Value& input, const input::Value& item);

// read_materials.cpp
std::vector<Material> read_materials(const FieldReader& reader, bool mass);

// read_mesh.cpp

/// With `whole`, it is never spread over the ranks.
Mesh read_mesh(run::Job& job, const FemProblem& problem, const FemOptions& options, bool whole);
/// Fails unless it has the mesh's coordinates.
void check_point(const input::Value& point, const Mesh& mesh);
/// If the parent's temperature is a file.
void read_temperature_file(run::Job& job, const input::Value& parent, const Mesh& mesh,
                           BodyLoads& loads);

// read_joints.cpp
void read_joints(run::Job& job, const Mesh& mesh, FemProblem& problem);

// read_nonlinear.cpp
/// Of the main analysis, or of the heat analysis before it.
void read_controls(const FieldReader& reader, FemProblem& problem);
/// Fails at a key that only a nonlinear problem would use.
void refuse_unused_controls(const input::Value& input, const FemProblem& problem);

// read_analysis.cpp
void read_analysis(const FieldReader& reader, FemProblem& problem);
TimeStepping read_time(const FieldReader& reader);

}  // namespace sheaf::drivers::fem
