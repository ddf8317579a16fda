// The keywords, parameters and load labels that sheaf has. Any other may change the answer.

#include <set>

#include <fmt/format.h>

#include "sheaf/formats/deck/detail/model.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail::deck {
namespace {

constexpr std::size_t most_listed = 100;

using Words = std::map<std::string, std::string_view>;

// A parameter alone takes any value; after = come the values that it may have, parted by |.
const Words& geometry_words() {
  static const Words words{{"NODE", "NSET SYSTEM=R"},
                           {"ELEMENT", "TYPE ELSET"},
                           {"NSET", "NSET ELSET GENERATE INSTANCE INTERNAL UNSORTED"},
                           {"ELSET", "ELSET GENERATE INSTANCE INTERNAL UNSORTED"},
                           {"SURFACE", "NAME TYPE=ELEMENT|NODE INTERNAL"},
                           {"PART", "NAME"},
                           {"ENDPART", ""},
                           {"ASSEMBLY", "NAME"},
                           {"ENDASSEMBLY", ""},
                           {"INSTANCE", "NAME PART"},
                           {"ENDINSTANCE", ""}};
  return words;
}

const Words& analysis_words() {
  static const Words words{
      {"MATERIAL", "NAME"},
      {"ELASTIC", "TYPE=ISO|ISOTROPIC|ORTHO|ORTHOTROPIC|ENGINEERINGCONSTANTS|ANISO|ANISOTROPIC"},
      {"PLASTIC", "HARDENING=ISOTROPIC|KINEMATIC|COMBINED"},
      {"CYCLICHARDENING", ""},
      {"HYPERELASTIC", "NEOHOOKE MOONEY-RIVLIN OGDEN N=1|2|3"},
      {"HYPERFOAM", "N=1|2|3"},
      {"PHYSICALCONSTANTS", "ABSOLUTEZERO STEFANBOLTZMANN NEWTONGRAVITY UNIVERSALGASCONSTANT"},
      {"DENSITY", ""},
      {"EXPANSION", "ZERO TYPE=ISO|ISOTROPIC|ORTHO|ORTHOTROPIC"},
      {"CONDUCTIVITY", "TYPE=ISO|ISOTROPIC|ORTHO|ORTHOTROPIC"},
      {"SPECIFICHEAT", ""},
      {"DAMPING", "ALPHA BETA"},
      {"SOLIDSECTION", "ELSET MATERIAL ORIENTATION OFFSET CONTROLS"},
      {"CHANGESOLIDSECTION", "ELSET MATERIAL ORIENTATION"},
      {"TIMEPOINTS", "NAME TIME=TOTALTIME|STEPTIME GENERATE"},
      {"MPC", ""},
      {"ORIENTATION", "NAME SYSTEM=RECTANGULAR|CYLINDRICAL|R|C DEFINITION=COORDINATES"},
      {"TRANSFORM", "NSET TYPE=R|C"},
      {"AMPLITUDE", "NAME TIME=TOTALTIME|STEPTIME DEFINITION=TABULAR|SMOOTHSTEP SHIFTX SHIFTY"},
      {"EQUATION", "REMOVE REMOVEALL"},
      {"TIE", "NAME POSITIONTOLERANCE ADJUST TYPE=SURFACETOSURFACE|NODETOSURFACE"},
      {"RIGIDBODY", "NSET ELSET PINNSET TIENSET REFNODE ROTNODE"},
      {"COUPLING", "REFNODE SURFACE CONSTRAINTNAME"},
      {"KINEMATIC", ""},
      {"DISTRIBUTING", "WEIGHTINGMETHOD=UNIFORM"},
      {"DISTRIBUTINGCOUPLING", "ELSET"},
      {"SPRING", "ELSET"},
      {"DASHPOT", "ELSET"},
      {"MASS", "ELSET"},
      {"INITIALCONDITIONS", "TYPE=TEMPERATURE|VELOCITY|DISPLACEMENT|STRESS|PLASTICSTRAIN"},
      {"STEP",
       "NAME INC INCF PERTURBATION NLGEOM=|YES|NO AMPLITUDE=STEP|RAMP UNSYMM SOLVER EXTRAPOLATION"},
      {"ENDSTEP", ""},
      {"STATIC", "SOLVER DIRECT TIMERESET"},
      {"FREQUENCY", "SOLVER STORAGE EIGENSOLVER NORMALIZATION ACOUSTICCOUPLING SIM"},
      {"BUCKLE", "SOLVER EIGENSOLVER"},
      {"DYNAMIC", "SOLVER DIRECT ALPHA HAFTOL NOHAF"},
      {"MODALDYNAMIC", "SOLVER DIRECT DELTMX STEADYSTATE"},
      {"STEADYSTATEDYNAMICS", "SOLVER HARMONIC=YES|NO"},
      {"MODALDAMPING", "RAYLEIGH MODAL=DIRECT"},
      {"HEATTRANSFER",
       "SOLVER STEADYSTATE DIRECT DELTMX TIMERESET END=PERIOD FREQUENCY STORAGE MODALDYNAMIC"},
      {"BOUNDARY", "OP=NEW|MOD AMPLITUDE FIXED TYPE=DISPLACEMENT LOADCASE=1"},
      {"CLOAD", "OP=NEW|MOD AMPLITUDE TIMEDELAY LOADCASE=1|2 REAL IMAGINARY"},
      {"DLOAD", "OP=NEW|MOD AMPLITUDE TIMEDELAY LOADCASE=1|2 REAL IMAGINARY"},
      {"DSLOAD", "OP=NEW|MOD AMPLITUDE LOADCASE=1|2 REAL IMAGINARY"},
      {"TEMPERATURE", "OP=NEW|MOD AMPLITUDE"},
      {"CFLUX", "OP=NEW|MOD AMPLITUDE"},
      {"DFLUX", "OP=NEW|MOD AMPLITUDE"},
      {"DSFLUX", "OP=NEW|MOD AMPLITUDE"},
      {"FILM", "OP=NEW|MOD AMPLITUDE"},
      {"SFILM", "OP=NEW|MOD AMPLITUDE"},
      {"RADIATE", "OP=NEW|MOD AMPLITUDE"},
      {"SRADIATE", "OP=NEW|MOD AMPLITUDE"}};
  return words;
}

bool changes_no_answer(const Card& card) {
  return among(card.keyword, {"HEADING", "PREPRINT", "NODEPRINT", "ELPRINT", "NODEFILE", "ELFILE",
                              "OUTPUT", "NODEOUTPUT", "ELEMENTOUTPUT", "CONTROLS", "MONITOR",
                              "PRINT", "FILEFORMAT", "SECTIONCONTROLS"}) ||
         (card.keyword == "RESTART" && !card.has("READ"));
}

bool asks_for_other_output(const Card& card) {
  return among(card.keyword,
               {"FACEPRINT", "SECTIONPRINT", "CONTACTPRINT", "CONTACTFILE", "CONTACTOUTPUT",
                "ENERGYPRINT", "ENERGYOUTPUT", "MODALPRINT", "MODALOUTPUT"});
}

bool joins_nodes(const Card& card) {
  return among(card.keyword, {"TIE", "EQUATION", "MPC", "RIGIDBODY", "COUPLING", "CONTACTPAIR"});
}

bool places_nodes(const Card& card) {
  return among(card.keyword, {"NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY", "PARAMETER",
                              "IMPORT", "IMPERFECTION"}) ||
         (card.keyword == "SYSTEM" && !card.lines.empty());
}

bool allows(std::string_view parameters, const std::string& name, const std::string& value) {
  for (std::string_view word = take_field(parameters); !word.empty();
       word = take_field(parameters)) {
    if (word == name) return true;
    if (word.starts_with(name + "="))
      return fmt::format("|{}|", word.substr(name.size() + 1)).find("|" + value + "|") !=
             std::string::npos;
  }
  return false;
}

/// Empty for a keyword that has no labels.
std::string_view labels_of(const std::string& keyword) {
  static const Words labels{{"DLOAD", "P P1 P2 P3 P4 P5 P6 GRAV CENTRIF BX BY BZ"},
                            {"DSLOAD", "P"},
                            {"DFLUX", "S S1 S2 S3 S4 S5 S6 BF"},
                            {"DSFLUX", "S"},
                            {"FILM", "F F1 F2 F3 F4 F5 F6"},
                            {"SFILM", "F"},
                            {"RADIATE", "R R1 R2 R3 R4 R5 R6"},
                            {"SRADIATE", "R"}};
  const auto found = labels.find(keyword);
  return found == labels.end() ? "" : found->second;
}

/// Whether it is a table in the temperature of a kind that sheaf lacks.
bool is_unknown_table(const Card& card) {
  if (card.keyword.starts_with("HYPER")) return card.lines.size() > (card.get("N") == "3" ? 2 : 1);
  const auto at_other_temperature = [&](const Line& line) {
    return Fields(line).real(2) != card.fields(0).real(2);
  };
  if (among(card.keyword, {"PLASTIC", "CYCLICHARDENING", "DASHPOT"}))
    return std::ranges::any_of(card.lines, at_other_temperature);
  const std::string type = card.get("TYPE");
  return card.keyword == "ELASTIC" && card.lines.size() > 2 &&
         (type.starts_with("ORTHO") || (type.starts_with("ANISO") && card.lines.size() > 3));
}

class Findings {
 public:
  void add(const Place& place, const std::string& what) {
    if (seen_.size() < most_listed && seen_.insert(what).second) list_.emplace_back(place, what);
  }

  void refuse() const {
    if (list_.empty()) return;
    const Place& first = list_[0].first;
    if (list_.size() == 1) first.fail("sheaf lacks " + list_[0].second);
    std::string text = fmt::format("sheaf lacks {} things that this deck uses:", list_.size());
    for (const auto& [place, what] : list_)
      text += fmt::format("\n  {}:{}: {}", place.file->string(), place.line, what);
    first.fail(text);
  }

 private:
  std::set<std::string> seen_;
  std::vector<std::pair<Place, std::string>> list_;
};

void check_card(const Card& card, std::string_view parameters, Findings& findings) {
  for (const auto& [name, value] : card.parameters) {
    if (!allows(parameters, name, value))
      findings.add(card.place,
                   fmt::format("{} with {}", card.written,
                               excerpt(value.empty() ? name : fmt::format("{}={}", name, value))));
  }
  if (card.keyword == "ELEMENT" && !element_type(card.need("TYPE")))
    findings.add(card.place, "the element " + excerpt(card.get("TYPE")));
  if (card.keyword == "HYPERELASTIC" &&
      std::ranges::all_of(card.parameters, [](const auto& each) { return each.first == "N"; }))
    findings.add(card.place, card.written + " other than NEO HOOKE, MOONEY-RIVLIN or OGDEN");
  if (is_unknown_table(card))
    findings.add(card.place, card.written + " that depends on the temperature");
  if (card.keyword == "MPC" && !among(card.fields(0).name(0), {"PLANE", "STRAIGHT", "MEANROT"}))
    findings.add(card.place,
                 fmt::format("{} of the kind {}", card.written, excerpt(card.fields(0).text(0))));
  const std::string_view labels = labels_of(card.keyword);
  for (std::size_t k = 0; !labels.empty() && k < card.lines.size(); ++k) {
    const Fields fields(card.lines[k]);
    if (!allows(labels, fields.name(1), ""))
      findings.add(fields.place,
                   fmt::format("{} with the label {}", card.written, excerpt(fields.text(1))));
  }
}

}  // namespace

Notes refuse_unsupported(const std::vector<Card>& cards, bool mesh_alone) {
  Findings findings;
  std::set<std::string> skipped;
  for (const Card& card : cards) {
    const Words& words =
        geometry_words().contains(card.keyword) || mesh_alone ? geometry_words() : analysis_words();
    if (const auto found = words.find(card.keyword); found != words.end()) {
      check_card(card, found->second, findings);
    } else if (mesh_alone ? joins_nodes(card) : asks_for_other_output(card)) {
      skipped.insert(card.written);
    } else if (places_nodes(card) ||
               !(mesh_alone || changes_no_answer(card) || card.keyword == "SYSTEM")) {
      findings.add(card.place, "the keyword " + card.written);
    }
  }
  findings.refuse();
  if (skipped.empty()) return {};
  return {{"skipped_keywords", fmt::format("{}, so {} had no effect",
                                           mesh_alone ? "only the deck's mesh is read"
                                                      : "sheaf does not write all kinds of output",
                                           fmt::join(skipped, ", "))}};
}

}  // namespace sheaf::formats::detail::deck
