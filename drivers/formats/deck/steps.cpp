// The steps of a deck, each with all the supports and loads that act in it.

#include <numeric>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "sheaf/formats/deck/detail/model.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail::deck {
namespace {

/// The degrees of freedom, from 1, that a word of *BOUNDARY holds.
std::string_view freedoms_named(const std::string& word) {
  static const std::map<std::string, std::string_view> words{
      {"ENCASTRE", "123456"}, {"PINNED", "123"}, {"XSYMM", "156"},  {"YSYMM", "246"},
      {"ZSYMM", "345"},       {"XASYMM", "234"}, {"YASYMM", "135"}, {"ZASYMM", "126"}};
  const auto found = words.find(word);
  return found == words.end() ? "" : found->second;
}

template <class Visit>
void for_each_given(Conditions& conditions, const Visit& visit) {
  for (auto& entry : conditions.fixed) visit(entry.second);
  for (auto& entry : conditions.point_loads) visit(entry.second);
  for (auto& entry : conditions.face_loads) visit(entry.second);
  for (auto& entry : conditions.body_loads) visit(entry.second.second);
  for (auto& entry : conditions.temperatures) visit(entry.second);
}

class Reader {
 public:
  Reader(const Geometry& geometry, const Properties& properties, History& out, Notes& notes)
      : geometry_(geometry), properties_(properties), out_(out), notes_(notes) {}

  void read() {
    for (std::size_t k = 0; k < geometry_.cards.size(); ++k) {
      card_ = geometry_.cards[k].card;
      instance_ = geometry_.cards[k].instance;
      if (card_->keyword == "STEP" && k + 1 == geometry_.cards.size() && !open_ &&
          !out_.steps.empty()) {
        notes_.push_back(
            {"empty_step",
             "the deck ends with a bare *STEP, which was skipped; it may have been cut short"});
        break;
      }
      if (card_->keyword == "STEP") begin_step(k);
      if (card_->keyword == "ENDSTEP") end_step();
      if (card_->keyword == "EQUATION" && !card_->parameters.empty()) {
        remove_equations();
        continue;
      }
      if (!out_.steps.empty() &&
          among(card_->keyword, {"EQUATION", "TIE", "RIGIDBODY", "COUPLING", "TRANSFORM",
                                 "SOLIDSECTION", "ELEMENT", "MPC"}))
        card_->place.fail("sheaf lacks " + card_->written +
                          " after the first step; the model is the same in all");
      if (card_->keyword == "INITIALCONDITIONS") read_initial();
      if (card_->keyword == "BOUNDARY") read_supports();
      if (among(card_->keyword, {"CLOAD", "CFLUX", "TEMPERATURE"})) read_nodal();
      if (among(card_->keyword,
                {"DLOAD", "DSLOAD", "DFLUX", "DSFLUX", "FILM", "SFILM", "RADIATE", "SRADIATE"}))
        read_distributed();
      if (card_->keyword == "MODALDAMPING") read_modal_damping();
      if (card_->keyword == "CHANGESOLIDSECTION") need_step();
      if (among(card_->keyword, {"NODEPRINT", "ELPRINT"})) read_print();
    }
    if (open_) step_.place.fail("this step has no *END STEP");
    if (out_.steps.empty())
      card_->place.fail(
          "the deck has no *STEP; to use only its mesh, give it as mesh.file in a YAML input");
    if (!unprinted_.empty())
      notes_.push_back(
          {"skipped_output", fmt::format("sheaf does not print {}", fmt::join(unprinted_, ", "))});
  }

 private:
  [[nodiscard]] int number() const { return static_cast<int>(out_.steps.size()) + (open_ ? 1 : 0); }
  /// Whether this is the step's first card of its kind.
  bool first_of(const std::string& kind) { return seen_.insert(kind).second; }
  void need_step() const {
    if (!open_) card_->place.fail(card_->written + " must be within a step");
  }

  void begin_step(std::size_t at) {
    if (open_) step_.place.fail("this step has no *END STEP");
    open_ = true;
    seen_.clear();
    lifted_.clear();
    const Card* procedure = nullptr;
    for (std::size_t k = at + 1;
         k < geometry_.cards.size() && !geometry_.cards[k].card->keyword.ends_with("STEP"); ++k) {
      const Card& card = *geometry_.cards[k].card;
      if (!among(card.keyword, {"STATIC", "FREQUENCY", "BUCKLE", "DYNAMIC", "MODALDYNAMIC",
                                "STEADYSTATEDYNAMICS", "HEATTRANSFER"}))
        continue;
      if (procedure != nullptr) card.place.fail("the step already has " + procedure->written);
      procedure = &card;
    }
    if (procedure == nullptr) card_->place.fail("the step has no procedure, such as *STATIC");
    const double start = step_.start + (step_.perturbation ? 0 : step_.period);
    Step before = std::exchange(step_, {card_->get("NAME"), procedure->place});
    step_.start = out_.steps.empty() ? 0 : start;
    step_.number = number();
    step_.thermal = modes_of_waves_;
    if (before.steady_within > 0)
      card_->place.fail("sheaf lacks a step after one that runs to a steady state");
    read_procedure(*procedure, properties_, number(), modes_, step_, notes_);
    if (step_.analysis.type == AnalysisType::modes)
      modes_ = step_.analysis.count, modes_of_waves_ = step_.thermal;
    if (step_.transient && card_->get("AMPLITUDE") == "RAMP")
      card_->place.fail(
          "sheaf lacks AMPLITUDE=RAMP in a transient step; give the loads an *AMPLITUDE");
    step_.large_deflection =
        card_->has("NLGEOM") ? card_->get("NLGEOM") != "NO" : before.large_deflection;
    inherit(std::move(before));
    const auto distributes = [](const Coupling& coupling) { return !coupling.rigid; };
    if (step_.large_deflection && !step_.thermal &&
        std::ranges::any_of(properties_.couplings, distributes) &&
        !std::exchange(noted_couplings_, true))
      notes_.push_back({"unturned_couplings",
                        "a distributing coupling does not turn with the body, so its moments and "
                        "the arm to its reference node are right only while that turns little"});
  }

  void inherit(Step before) {
    const AnalysisType type = step_.analysis.type;
    const bool abaqus = geometry_.of_abaqus();
    step_.perturbation = type == AnalysisType::modes || type == AnalysisType::buckling ||
                         type == AnalysisType::harmonic ||
                         (card_->has("PERTURBATION") && type == AnalysisType::statics);
    const bool about_loads = stressed_ && !step_.thermal && (abaqus || card_->has("PERTURBATION"));
    step_.preloaded = about_loads && type == AnalysisType::modes;
    if (step_.preloaded && !step_.large_deflection)
      notes_.push_back({"nonlinear_preload",
                        fmt::format("step {} finds its modes about the equilibrium in large "
                                    "deflection, though the loads are of a linear step",
                                    number())});
    const bool linear_before = type == AnalysisType::statics && !step_.large_deflection;
    if ((about_loads && !step_.preloaded && !linear_before &&
         (step_.perturbation || step_.analysis.by_modes)) ||
        (before.preloaded && step_.analysis.by_modes))
      card_->place.fail(
          "sheaf lacks a perturbation about the loads of an earlier step, other than *FREQUENCY");
    if (!before.perturbation) general_ = before.conditions;
    Conditions& now = step_.conditions = std::move(before.conditions);
    if (step_.analysis.by_modes && before.analysis.by_modes) {
      step_.analysis.damping = before.analysis.damping;
      return;
    }
    if (before.perturbation && abaqus) now = general_;
    // Abaqus starts such a step afresh, and takes the loads up again after it. CalculiX drops only
    // some kinds, and for good.
    const bool modal = step_.analysis.by_modes;
    const bool all = abaqus ? step_.perturbation || modal : type == AnalysisType::buckling;
    if (all) now.face_loads.clear(), now.body_loads.clear();
    if (all || card_->has("PERTURBATION")) now.point_loads.clear();
    if (all || modal || card_->has("PERTURBATION")) now.temperatures.clear();
    if (!(abaqus ? all : modal || type == AnalysisType::modes)) return;
    for (auto& [freedom, given] : now.fixed) {
      if (given.step > 0) given.value = 0, given.as_before = false;
    }
  }

  void end_step() {
    need_step();
    const Conditions& now = step_.conditions;
    double size = 50.0 * static_cast<double>(now.released.size());
    const bool prestressed = std::ranges::any_of(properties_.regions, [](const Region& region) {
      return static_cast<bool>(region.material.initial_by_cell);
    });
    if (prestressed && !step_.thermal && step_.perturbation && !step_.preloaded)
      notes_.push_back({"unused_initial_state",
                        fmt::format("step {} leaves out the initial stresses and strains; only a "
                                    "*FREQUENCY with PERTURBATION, after a static step, takes them",
                                    number())});
    bool moved = prestressed;
    for_each_given(step_.conditions,
                   [&](const Given& given) { size += 50, moved |= given.value != 0; });
    for (const auto& load : now.body_loads) size += static_cast<double>(load.second.first.size());
    for (const auto* prints : {&now.node_prints, &now.element_prints}) {
      for (const Print& print : *prints) size += static_cast<double>(print.items.size());
    }
    geometry_.spend(size, card_->place);
    if (!step_.perturbation && !step_.thermal && !step_.analysis.by_modes) stressed_ = moved;
    if (!step_.fixed_increments) stop_at_amplitudes();
    stop_at_time_points();
    // Abaqus damps only what the modes add to the motion of the supports.
    step_.analysis.damping.absolute = !geometry_.of_abaqus();
    out_.steps.push_back(step_);
    if (step_.preloaded) take_base_loads(out_.steps.back().conditions);
    open_ = false;
    // From here on a load keeps the value that it ended with.
    for_each_given(step_.conditions, [&](Given& given) {
      if (given.amplitude != nullptr && !given.amplitude->total_time)
        given.value *= std::exchange(given.amplitude, nullptr)
                           ->at(step_.period_start + step_.period - given.delay);
      given.before = given.value;
      given.held_before = !given.as_before;
    });
  }

  /// So that no increment steps over a peak of a load.
  void stop_at_amplitudes() {
    std::set<std::pair<const Amplitude*, double>> used;
    for_each_given(step_.conditions, [&](const Given& given) {
      if (given.amplitude != nullptr) used.emplace(given.amplitude, given.delay);
    });
    std::vector<double>& stops = step_.increments.stops;
    for (const auto& [amplitude, delay] : used) {
      geometry_.spend(static_cast<double>(amplitude->times.size()), card_->place);
      for (const double time : amplitude->times)
        stops.push_back((time + delay - (amplitude->total_time ? step_.start : 0)) / step_.period);
    }
    std::ranges::sort(stops);
  }

  /// As in CalculiX, the time points that any table names hold for all.
  void stop_at_time_points() {
    std::set<const TimePoints*> named;
    for (const auto* prints : {&step_.conditions.node_prints, &step_.conditions.element_prints}) {
      for (const Print& print : *prints) named.insert(print.time_points);
    }
    named.erase(nullptr);
    for (const TimePoints* points : named) {
      geometry_.spend(4.0 * static_cast<double>(points->times.size()), card_->place);
      for (const double time : points->times)
        step_.print_times.push_back((time - (points->total_time ? step_.start : 0)) / step_.period);
    }
    if (step_.transient && !named.empty())
      notes_.push_back(
          {"unused_time_points",
           fmt::format("step {} prints at its own increments, not at its time points", number())});
    std::ranges::sort(step_.print_times);
    std::ranges::copy(step_.print_times, std::back_inserter(step_.increments.stops));
    std::ranges::sort(step_.increments.stops);
  }

  /// The body stays as the last general step left it, and new supports hold it there.
  void take_base_loads(Conditions& now) const {
    now.point_loads = general_.point_loads;
    now.face_loads = general_.face_loads;
    now.body_loads = general_.body_loads;
    now.temperatures = general_.temperatures;
    for (auto& [freedom, given] : now.fixed) {
      const auto found = general_.fixed.find(freedom);
      found == general_.fixed.end() ? void(given.as_before = true) : void(given = found->second);
    }
  }

  [[nodiscard]] std::vector<int> nodes(const Fields& fields) const {
    return geometry_.find(geometry_.nodes, fields.name(0), instance_, fields.place);
  }

  /// Of a set, or all if there is no name.
  [[nodiscard]] std::vector<int> elements(const std::string& name, const Place& place) const {
    if (!name.empty()) return geometry_.find(geometry_.elements, name, instance_, place);
    std::vector<int> all(geometry_.cells.size());
    geometry_.spend(static_cast<double>(all.size()), place);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  [[nodiscard]] Given given(const Fields& fields, std::size_t k) const {
    Given made{fields.real(k),
               nullptr,
               {},
               card_->has("FIXED"),
               open_ ? number() : 0,
               to_integer(fields.text(0)) ? "" : fields.name(0),
               fields.place};
    if (!card_->has("AMPLITUDE")) return made;
    const auto found = properties_.amplitudes.find(card_->get("AMPLITUDE"));
    if (found == properties_.amplitudes.end())
      card_->place.fail("there is no amplitude " + excerpt(card_->get("AMPLITUDE")));
    made.amplitude = &found->second;
    made.delay = card_->real("TIMEDELAY", 0);
    return made;
  }

  /// Within one step, loads at one place add up. A later step's replaces them.
  void add(Given& slot, const Given& load) const {
    geometry_.spend(50, load.place);
    if (slot.step != load.step) {
      slot.before = std::exchange(slot, load).before;
    } else if (slot.amplitude == load.amplitude && slot.delay == load.delay &&
               slot.more == load.more) {
      slot.value += load.value;
    } else {
      load.place.fail("sheaf lacks two loads at one place with different amplitudes or directions");
    }
  }

  [[nodiscard]] bool imaginary() const {
    return card_->get("LOADCASE") == "2" || card_->has("IMAGINARY");
  }
  /// OP=NEW counts only on a step's first card of its kind.
  bool starts_anew() { return first_of(card_->keyword) && card_->get("OP") == "NEW"; }

  void read_initial() {
    const std::string type = card_->need("TYPE");
    if (among(type, {"STRESS", "PLASTICSTRAIN"})) return;  // they belong to the materials
    for (const Line& line : card_->lines) {
      const Fields fields(line);
      const bool thermal = type == "TEMPERATURE";
      const int freedom = thermal ? temperature_freedom : fields.integer(1) - 1;
      if (!thermal && (freedom < 0 || freedom > 2))
        line.place.fail("expected a node or a set, a direction from 1 to 3, and a value");
      for (const int node : nodes(fields))
        (type == "VELOCITY" ? out_.initial_velocities : out_.initial_values)[{node, freedom}] =
            fields.real(thermal ? 1 : 2);
    }
  }

  void remove_equations() {
    std::set<Freedom> leading;
    geometry_.spend(50.0 * static_cast<double>(properties_.equations.size()), card_->place);
    for (const Sum& equation : properties_.equations) leading.insert(equation.terms[0].first);
    if (card_->has("REMOVEALL")) return void(step_.conditions.released = std::move(leading));
    for (const Line& line : card_->lines) {
      const Fields fields(line);
      for (const int node : nodes(fields)) {
        const Freedom freedom{node, fields.integer(1) - 1};
        if (!leading.contains(freedom))
          line.place.fail("no equation starts with this node and degree of freedom");
        step_.conditions.released.insert(freedom);
      }
    }
  }

  void read_supports() {
    std::map<Freedom, Given>& fixed = step_.conditions.fixed;
    if (starts_anew()) lifted_ = std::exchange(fixed, {});
    for (const Line& line : card_->lines) {
      const Fields fields(line);
      std::vector<int> freedoms;
      for (const char digit : freedoms_named(fields.name(1))) freedoms.push_back(digit - '1');
      if (freedoms.empty()) {
        const int first = fields.integer(1);
        const int last = std::max(first, fields.integer(2, 0));
        if (last > 11)
          line.place.fail(fmt::format("a degree of freedom is from 1 to 6, or 11, not {}", last));
        for (int k = first; k <= last; ++k)
          freedoms.push_back(k == 0 ? temperature_freedom : k - 1);
      }
      const Given value = given(fields, 3);
      for (const int node : nodes(fields)) {
        geometry_.spend(50.0 * static_cast<double>(freedoms.size()), line.place);
        for (const int freedom : freedoms) {
          const auto lifted = lifted_.find({node, freedom});
          Given& slot =
              fixed.try_emplace({node, freedom}, lifted == lifted_.end() ? Given() : lifted->second)
                  .first->second;
          const Given old = std::exchange(slot, value);
          slot.before = old.before;
          slot.held_before = old.held_before;
        }
      }
    }
  }

  void read_nodal() {
    need_step();
    Conditions& now = step_.conditions;
    const bool temperature = card_->keyword == "TEMPERATURE";
    const bool thermal = card_->keyword == "CFLUX";
    if (starts_anew()) {
      temperature ? now.temperatures.clear()
                  : void(std::erase_if(now.point_loads, [&](const auto& load) {
                      return (load.first.first.second == temperature_freedom) == thermal;
                    }));
    }
    for (const Line& line : card_->lines) {
      const Fields fields(line);
      const Given value = given(fields, temperature ? 1 : 2);
      const int freedom = temperature || thermal ? temperature_freedom : fields.integer(1) - 1;
      if (!temperature && !thermal && (freedom < 0 || freedom > 5))
        line.place.fail("expected a node or a set, a degree of freedom from 1 to 6, and a value");
      for (const int node : nodes(fields))
        temperature ? void(now.temperatures[node] = value)
                    : add(now.point_loads[{{node, freedom}, imaginary()}], value);
    }
  }

  void read_distributed() {
    need_step();
    Conditions& now = step_.conditions;
    const char kind = card_->keyword.ends_with("LOAD")   ? 'P'
                      : card_->keyword.ends_with("FLUX") ? 'S'
                      : card_->keyword.ends_with("FILM") ? 'F'
                                                         : 'R';
    const bool of_surfaces = among(card_->keyword, {"DSLOAD", "DSFLUX", "SFILM", "SRADIATE"});
    if (starts_anew()) {
      std::erase_if(now.face_loads, [&](const auto& load) {
        return std::get<char>(load.first) == kind && load.second.step < number() &&
               load.second.on_surface == of_surfaces;
      });
      std::erase_if(now.body_loads, [&](const auto& load) {
        return !of_surfaces && kind == (std::get<1>(load.first) == "BF" ? 'S' : 'P');
      });
    }
    for (const Line& line : card_->lines) {
      const Fields fields(line);
      const std::string label = fields.name(1);
      Given value = given(fields, 2);
      for (std::size_t k = 0; k < 6; ++k) value.more[k] = fields.real(3 + k);
      if (label[0] != kind) {
        auto& [cells, slot] = now.body_loads[{
            fields.name(0),
            label == "GRAV" ? fmt::format("GRAV {}", fmt::join(value.more, " ")) : label,
            imaginary()}];
        cells = elements(fields.name(0), line.place);
        add(slot, value);
        continue;
      }
      value.on_surface = of_surfaces;
      std::vector<Face> faces;
      if (label.size() == 1) faces = geometry_.surface(fields.name(0), instance_, line.place).faces;
      if (label.size() == 1 && faces.empty()) line.place.fail("this needs a surface of faces");
      for (const int cell : label.size() == 1 ? std::vector<int>()
                                              : geometry_.find(geometry_.elements, fields.name(0),
                                                               instance_, line.place))
        faces.push_back(geometry_.face(cell, label[1] - '0', line.place));
      for (const Face& face : faces) {
        Given& slot = now.face_loads[{face, kind, imaginary()}];
        kind == 'F' || kind == 'R' ? void(slot = value) : add(slot, value);
      }
    }
  }

  void read_modal_damping() {
    need_step();
    Damping& damping = step_.analysis.damping;
    if (first_of("MODALDAMPING")) damping = {};
    for (const Line& line : card_->lines) {
      const Fields fields(line);
      const int first = fields.integer(0, 1);
      const int last = fields.integer(1, fields.has(0) ? first : modes_);
      if (card_->has("RAYLEIGH")) {
        if (first > 1 || last < modes_)
          line.place.fail("sheaf lacks Rayleigh damping of only some modes");
        damping = {fields.real(2), fields.real(3)};
        continue;
      }
      geometry_.spend(modes_, line.place);
      damping.ratios.resize(modes_);
      for (int mode = std::max(first, 1); mode <= std::min(last, modes_); ++mode)
        damping.ratios[mode - 1] = fields.real(2);
    }
  }

  [[nodiscard]] bool is_whole_body(const std::string& set) const {
    const auto in_body = [&](int cell) { return properties_.region_of[cell] >= 0; };
    return set.empty() ||
           std::ranges::count_if(geometry_.find(geometry_.elements, set, instance_, card_->place),
                                 in_body) ==
               std::ranges::count_if(properties_.region_of, [](int region) { return region >= 0; });
  }

  void read_print() {
    need_step();
    const bool nodal = card_->keyword == "NODEPRINT";
    const Numbered& kind = nodal ? geometry_.nodes : geometry_.elements;
    std::vector<Print>& prints =
        nodal ? step_.conditions.node_prints : step_.conditions.element_prints;
    if (first_of(card_->keyword)) prints.clear();
    Print print{card_->get(nodal ? "NSET" : "ELSET")};
    print.every = static_cast<int>(std::clamp(card_->real("FREQUENCY", 1), 0.0, 1e9));
    print.global = card_->get("GLOBAL") == "YES";
    print.totals = among(card_->get("TOTALS"), {"YES", "ONLY"});
    print.rows = card_->get("TOTALS") != "ONLY";
    if (card_->has("TIMEPOINTS")) {
      const auto found = properties_.time_points.find(card_->get("TIMEPOINTS"));
      if (found == properties_.time_points.end())
        card_->place.fail("there are no time points " + excerpt(card_->get("TIMEPOINTS")));
      print.time_points = &found->second;
    }
    for (const Line& line : card_->lines) {
      const Fields fields(line);
      for (std::size_t k = 0; k < fields.size(); ++k) {
        const std::string name = fields.name(k);
        const bool known = nodal ? among(name, {"U", "V", "RF", "NT", "RFL"})
                                 : among(name, {"S", "E", "PEEQ", "HFL", "ENER", "ELSE", "EVOL"});
        const bool whole = !nodal && print.totals && among(name, {"ELSE", "ELKE", "EVOL"}) &&
                           is_whole_body(print.set);
        print.body_totals |= whole;
        if (known && (print.rows || !whole) && std::ranges::count(print.variables, name) == 0)
          print.variables.push_back(name);
        if (!known && !whole && unprinted_.size() < 20) unprinted_.insert(excerpt(name));
      }
    }
    if (print.every == 0 || (print.variables.empty() && !print.body_totals)) return;
    geometry_.spend(print.set.empty() ? static_cast<double>(kind.numbers.size()) : 0, card_->place);
    for (int item = 0; print.set.empty() && item < std::ssize(kind.numbers); ++item)
      print.items.push_back(item);
    if (!print.set.empty()) print.items = geometry_.find(kind, print.set, instance_, card_->place);
    prints.push_back(std::move(print));
  }

  const Geometry& geometry_;
  const Properties& properties_;
  History& out_;
  Notes& notes_;
  const Card* card_ = nullptr;
  int instance_ = 0;
  Step step_;
  Conditions general_;  ///< Of the last step that was no perturbation.
  std::map<Freedom, Given>
      lifted_;  ///< By this step's OP=NEW; one that is given again moves on from there.
  bool open_ = false;
  bool stressed_ = false;
  bool noted_couplings_ = false;
  int modes_ = 0;
  bool modes_of_waves_ = false;
  std::set<std::string> seen_;
  std::set<std::string> unprinted_;
};

}  // namespace

History::History(const Geometry& geometry, const Properties& properties, Notes& notes) {
  Reader(geometry, properties, *this, notes).read();
}

}  // namespace sheaf::formats::detail::deck
