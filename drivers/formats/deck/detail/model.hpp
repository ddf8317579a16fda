#pragma once

// What a deck says, in its own terms. Nodes and elements are known by their positions here.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>

#include "sheaf/formats/deck/detail/cards.hpp"
#include "sheaf/solvers/fem/detail/element.hpp"
#include "sheaf/solvers/fem/problem.hpp"

namespace sheaf::formats::detail::deck {

using sheaf::detail::Point;

// element_types.cpp

enum class Family {
  solid,
  plane_stress,
  plane_strain,
  ring,
  axial_spring,
  ground_spring,
  pair_spring,
  mass,
  coupling,
  marker,  ///< A truss, which is only taken without a section, as a mesher writes its curves.
};

struct ElementType {
  std::string name;
  Family family = Family::solid;
  int nodes = 0;
  Element element = Element::point;  ///< Of a part of the body.
  Formulation formulation = Formulation::full;
  bool substituted = false;  ///< sheaf has no element quite like it.
  bool dashpot = false;      ///< Of a spring's family, but it resists the speed.

  [[nodiscard]] bool of_body() const { return element != Element::point; }
};

std::optional<ElementType> element_type(const std::string& name);

/// The corners of a face, by the deck's number from 1, in turn around it; empty if there is none.
std::vector<int> face_corners(Element element, int face);

/// In the deck's order, with coordinates from 0 to 1.
std::vector<Point> integration_points(const ElementType& type);
/// Their shares of the reference cell.
std::vector<double> integration_weights(const ElementType& type);

// vocabulary.cpp

/// Throws InputError, listing all that would change the answer and that sheaf lacks. Returns notes
/// on what it passes over.
Notes refuse_unsupported(const std::vector<Card>& cards, bool mesh_alone);

// geometry.cpp

/// The numbers of an instance are this far from those of the one before.
inline constexpr std::int64_t numbers_per_instance = 1000000000;

struct Instance {
  std::string name;  ///< Empty for what is in no part.
  Point shift{};
  Axis axis;
  double angle = 0;

  [[nodiscard]] Point turned(const Point& direction) const;
  [[nodiscard]] Point placed(const Point& point) const;
};

/// A part's cards are here once for each of its instances.
struct ScopedCard {
  const Card* card;
  int instance;
};

/// The nodes, or the elements.
struct Numbered {
  const char* noun;
  std::vector<std::int64_t> numbers;
  std::unordered_map<std::int64_t, int> positions;
  std::map<std::string, std::vector<int>> sets;
};

struct Cell {
  int type;
  std::int64_t first;  ///< In `connectivity`, which has Gmsh's order.
};

struct Face {
  int cell;
  int number;
  auto operator<=>(const Face&) const = default;
};

struct Surface {
  std::vector<Face> faces;
  std::vector<int> nodes;
};

class Geometry {
 public:
  /// Throws InputError.
  Geometry(const std::vector<Card>& all, double most_bytes);

  /// The items that a field names: a number, or a set.
  [[nodiscard]] std::vector<int> find(const Numbered& kind, const std::string& name, int instance,
                                      const Place& place) const;
  [[nodiscard]] int find_one(const Numbered& kind, const std::string& name, int instance,
                             const Place& place) const;
  [[nodiscard]] const Surface& surface(const std::string& name, int instance,
                                       const Place& place) const;
  [[nodiscard]] std::string qualified(const std::string& name, int instance) const;
  /// As the deck would name it.
  [[nodiscard]] std::string label(const Numbered& kind, int position) const;

  [[nodiscard]] const ElementType& type_of(int cell) const { return types[cells[cell].type]; }
  [[nodiscard]] std::span<const int> nodes_of(int cell) const {
    return std::span(connectivity).subspan(cells[cell].first, type_of(cell).nodes);
  }
  [[nodiscard]] std::vector<Point> points_of(std::span<const int> some) const;
  /// Throws InputError unless the cell has that face.
  [[nodiscard]] Face face(int cell, int number, const Place& place) const;
  /// Its element and nodes, anticlockwise from outside.
  [[nodiscard]] std::pair<Element, std::vector<int>> outline(const Face& face) const;
  [[nodiscard]] std::vector<int> nodes_of(const Surface& surface) const;

  /// Counts the work that sets and instances multiply, and throws InputError past its limit.
  void spend(double items, const Place& place) const;

  /// Where the two programs differ, a deck with parts follows Abaqus, and any other CalculiX.
  [[nodiscard]] bool of_abaqus() const { return instances.size() > 1; }

  std::vector<Instance> instances{1};
  std::vector<ScopedCard> cards;
  Numbered nodes{"node"};
  std::vector<Point> points;
  Numbered elements{"element"};
  std::vector<ElementType> types;
  std::vector<Cell> cells;
  std::vector<int> connectivity;
  std::map<std::string, Surface> surfaces;

 private:
  void instantiate(const std::vector<Card>& all);
  void read_nodes(const Card& card, int instance);
  void read_elements(const Card& card, int instance);
  void read_set(Numbered& kind, const Card& card, int instance);
  void read_surface(const Card& card, int instance);

  std::map<std::string, int> instance_numbers_;
  mutable double budget_;
};

// body.cpp

/// The elements of the body as a Mesh, and the way from the deck's nodes to its own.
class Body {
 public:
  /// Each of `regions` is a name and its elements.
  Body(const Geometry& geometry,
       const std::vector<std::pair<std::string, std::vector<int>>>& regions, const Place& start);

  [[nodiscard]] std::vector<CellBlock> blocks_of_nodes(
      const std::vector<int>& nodes) const;  ///< Of those in the body.
  [[nodiscard]] std::vector<CellBlock> blocks_of_faces(const std::vector<Face>& faces) const;
  [[nodiscard]] std::vector<CellBlock> blocks_of_cells(const std::vector<int>& cells) const;
  [[nodiscard]] std::vector<CellBlock> blocks_of(const Surface& surface) const;
  /// Unless there are no cells.
  void add_group(const std::string& name, std::vector<CellBlock> blocks);

  Mesh mesh;
  std::vector<int> in_mesh;  ///< For each of the deck's nodes; -1 for a loose one.
  std::vector<int> in_deck;
  Family family = Family::solid;

 private:
  const Geometry& geometry_;
};

// properties.cpp

/// A node, and a degree of freedom from 0: three along its axes, and three about them.
using Freedom = std::pair<int, int>;
inline constexpr int temperature_freedom = 10;

struct Sum {
  std::vector<std::pair<Freedom, double>> terms;
  double stiffness = 0;  ///< Of a spring or a dashpot, whose stretch this is.
  bool global = false;   ///< Along x, y and z, whatever the nodes' axes.
  Place place;
  std::vector<std::array<double, 2>> by_frequency{};  ///< As in Dashpot.
};

/// *MPC: nodes that stay in a plane or on a line, or whose mean rotation the last one takes.
struct Mpc {
  std::string kind;
  std::vector<int> nodes;
  Place place;
};

/// Nodes whose mean motion a loose node takes.
struct Coupling {
  int node = -1;
  int rotation_node = -1;
  std::map<int, double> weights;
  bool rigid = false;
  bool turns = true;  ///< Otherwise the node moves with the centroid, wherever it lies.
  Place place;
};

struct Amplitude {
  std::vector<double> times;
  std::vector<double> values;
  bool total_time = false;
  bool smooth = false;

  [[nodiscard]] double at(double time) const;
};

/// The cells of one section and formulation, which are one group of the mesh.
struct Region {
  Material material;
  std::vector<int> cells;
  Field specific_heat;
  bool elastic = false;
  bool conducts = false;
  bool oriented = false;
  Place place;
  Field density{};
  /// What *CHANGE SOLID SECTION makes of it, from each step on.
  std::map<int, std::shared_ptr<const Region>> changes{};

  [[nodiscard]] const Region& in_step(int number) const {
    const auto next = changes.upper_bound(number);
    return next == changes.begin() ? *this : *std::prev(next)->second;
  }
};

struct TimePoints {
  std::vector<double> times;  ///< Rising.
  bool total_time = false;
};

struct Properties {
  Properties(const Geometry& geometry, Notes& notes);

  [[nodiscard]] std::ptrdiff_t body_cells() const {
    return std::ranges::count_if(region_of, [](int region) { return region >= 0; });
  }

  std::vector<Region> regions;
  std::vector<int> region_of;  ///< For each element; -1 outside the body.
  double thickness = 1;
  Damping damping;
  std::map<std::string, Amplitude> amplitudes;
  std::vector<Axes> transforms;
  std::unordered_map<int, int> transform_of;
  std::vector<Sum> equations;
  std::map<int, Sum> springs;  ///< By element, as are the dashpots.
  std::map<int, Sum> dashpots;
  std::vector<Mpc> mpcs;
  std::map<std::string, TimePoints> time_points;
  std::map<int, double> masses;  ///< By element.
  std::vector<Coupling> couplings;
  std::vector<std::pair<Tie, Place>> ties;
  std::optional<double> absolute_zero;
  std::optional<double> stefan_boltzmann;
};

/// materials.cpp: sets the regions, the thickness and the damping.
void read_sections(const Geometry& geometry, Properties& properties, Notes& notes);
/// initial_states.cpp: gives the regions the initial stresses and strains.
void read_initial_states(const Geometry& geometry, Properties& properties);
/// From the two points of *ORIENTATION or *TRANSFORM, and an origin.
Axes read_axes(const Card& card, bool cylindrical, const Instance& instance);

// steps.cpp

/// A value that a deck prescribes.
struct Given {
  double value = 0;
  const Amplitude* amplitude = nullptr;
  std::array<double, 6> more{};  ///< A direction, an axis, or a film's coefficient.
  bool as_before = false;        ///< *BOUNDARY, FIXED.
  int step = 0;                  ///< That set it.
  std::string name;              ///< For results.
  Place place;
  bool on_surface = false;   ///< *DSLOAD and its like, which have an OP=NEW of their own.
  double before = 0;         ///< The value from which a static step in increments moves to it.
  double delay = 0;          ///< Of the amplitude.
  bool held_before = false;  ///< Of a support: whether `before` is where the last step held it.
};

struct Print {
  std::string set;
  std::vector<int> items;
  std::vector<std::string> variables;
  int every = 1;
  bool global = false;
  bool totals = false;
  bool rows = true;
  bool body_totals = false;  ///< The energies and the volume of the whole body, in one table.
  const TimePoints* time_points = nullptr;
};

/// What a step inherits and changes. The last part of a load's key is whether it is imaginary.
struct Conditions {
  std::map<Freedom, Given> fixed;
  std::map<std::pair<Freedom, bool>, Given> point_loads;
  std::map<std::tuple<Face, char, bool>, Given> face_loads;  ///< P, S, F or R, as in their labels.
  std::map<std::tuple<std::string, std::string, bool>, std::pair<std::vector<int>, Given>>
      body_loads;  ///< By set and label.
  std::map<int, Given> temperatures;
  std::set<Freedom> released;  ///< The first terms of the equations that were removed.
  std::vector<Print> node_prints;
  std::vector<Print> element_prints;
};

struct Step {
  std::string name;
  Place place;
  bool thermal = false;  ///< Its unknown is the temperature, or in its place a wave.
  bool transient = false;
  bool perturbation = false;  ///< It leaves no trace on the next.
  FemAnalysis analysis;
  double start = 0;  ///< The total time.
  double period = 1;
  double increment = 1;
  Conditions conditions;
  bool large_deflection = false;
  bool fixed_increments = false;
  bool preloaded = false;  ///< Modes about the state before, whose loads are its conditions.
  Increments increments{1, 1e-5, 1, {}};
  int number = 0;                     ///< From 1.
  std::vector<double> print_times{};  ///< Shares of a step in increments; if empty, any will do.
  double period_start = 0;            ///< Of periodic loads, in the time of their amplitudes.
  /// If positive, a response by modes goes on until its start has faded to this share.
  double steady_within = 0;
};

/// procedure.cpp: sets the analysis and the times of a step. `modes` is the count of the
/// last *FREQUENCY before it, or 0, and the step comes as thermal if that was.
void read_procedure(const Card& card, const Properties& properties, int modes, Step& step,
                    Notes& notes);

struct History {
  History(const Geometry& geometry, const Properties& properties, Notes& notes);

  std::vector<Step> steps;
  std::map<Freedom, double> initial_values;  ///< Displacements and temperatures.
  std::map<Freedom, double> initial_velocities;
};

/// advice.cpp: what the solver says of the keys of an input, in the words of a deck.
std::string in_deck_terms(std::string text);

struct Model {
  Model(const std::filesystem::path& path, const GmshReadOptions& options);

  Cards source;
  Notes notes;
  std::optional<Geometry> geometry;
  std::optional<Properties> properties;
  std::optional<Body> body;
  std::optional<History> history;
};

}  // namespace sheaf::formats::detail::deck
