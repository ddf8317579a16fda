// The cards that give a step its supports, loads, damping and printed tables.

#include <numeric>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "sheaf/formats/deck/detail/step_reader.hpp"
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

}  // namespace

std::vector<int> StepReader::nodes(const Fields& fields) const {
  return geometry_.find(geometry_.nodes, fields.name(0), instance_, fields.place);
}

/// Of a set, or all if there is no name.
std::vector<int> StepReader::elements(const std::string& name, const Place& place) const {
  if (!name.empty()) return geometry_.find(geometry_.elements, name, instance_, place);
  std::vector<int> all(geometry_.cells.size());
  geometry_.spend(static_cast<double>(all.size()), place);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Given StepReader::given(const Fields& fields, std::size_t k) const {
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
void StepReader::add(Given& slot, const Given& load) const {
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

bool StepReader::imaginary() const {
  return card_->get("LOADCASE") == "2" || card_->has("IMAGINARY");
}

/// OP=NEW counts only on a step's first card of its kind.
bool StepReader::starts_anew() { return first_of(card_->keyword) && card_->get("OP") == "NEW"; }

void StepReader::read_initial() {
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

void StepReader::remove_equations() {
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

void StepReader::read_supports() {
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
      for (int k = first; k <= last; ++k) freedoms.push_back(k == 0 ? temperature_freedom : k - 1);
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

void StepReader::read_nodal() {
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

void StepReader::read_distributed() {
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

void StepReader::read_modal_damping() {
  need_step();
  if (step_.analysis.type == AnalysisType::dynamic && !step_.analysis.by_modes)
    card_->place.fail("a *DYNAMIC step has no modes to damp; give its materials *DAMPING");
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

bool StepReader::is_whole_body(const std::string& set) const {
  const auto in_body = [&](int cell) { return properties_.region_of[cell] >= 0; };
  return set.empty() ||
         std::ranges::count_if(geometry_.find(geometry_.elements, set, instance_, card_->place),
                               in_body) == properties_.body_cells();
}

void StepReader::read_print() {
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

}  // namespace sheaf::formats::detail::deck
