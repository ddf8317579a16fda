// What a step finds, and over what time.

#include <fmt/format.h>

#include "sheaf/formats/deck/detail/model.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail::deck {
namespace {

void note_arms(const Properties& properties, int number, Notes& notes) {
  if (std::ranges::none_of(properties.couplings, [](const Coupling& c) { return c.node >= 0; }))
    return;
  notes.push_back({"unturned_arms",
                   fmt::format("in step {}, the arm from a coupling's nodes to its reference "
                               "node does not turn, so a force at the end of a long one buckles "
                               "the body sooner than the factors say",
                               number)});
}

}  // namespace

void read_procedure(const Card& card, const Properties& properties, int modes, Step& step,
                    Notes& notes) {
  const Fields data = card.fields(0);
  FemAnalysis& analysis = step.analysis;
  analysis.mass = MassMatrix::reduced;
  analysis.static_correction = false;
  const bool of_heat = card.keyword == "HEATTRANSFER";
  const bool of_waves = of_heat && card.has("FREQUENCY");
  if (among(card.keyword, {"FREQUENCY", "BUCKLE"}) || of_waves) {
    step.thermal = of_waves;
    analysis.type = card.keyword == "BUCKLE" ? AnalysisType::buckling : AnalysisType::modes;
    if (!data.has(0)) card.place.fail("sheaf needs the number of modes");
    analysis.count = data.integer(0);
    if (card.keyword == "BUCKLE") return note_arms(properties, step.number, notes);
    if (data.real(1) > 0.1 || data.has(2))
      notes.push_back(
          {"unbounded_modes",
           fmt::format(
               "step {} finds the {} lowest modes, whatever its bounds on their frequencies",
               step.number, analysis.count)});
    return;
  }
  analysis.by_modes = among(card.keyword, {"MODALDYNAMIC", "STEADYSTATEDYNAMICS"}) ||
                      (of_heat && card.has("MODALDYNAMIC"));
  if (!analysis.by_modes) step.thermal = of_heat;
  if (analysis.by_modes && modes == 0)
    card.place.fail(card.written + " needs the modes of a *FREQUENCY step before it");
  if (analysis.by_modes && of_heat && !step.thermal)
    card.place.fail("this needs the modes of *HEAT TRANSFER, FREQUENCY");
  if (analysis.by_modes) analysis.count = modes;
  if (card.keyword == "STEADYSTATEDYNAMICS") {
    analysis.type = AnalysisType::harmonic;
    if (card.lines.size() > 1)
      card.place.fail("sheaf lacks several ranges of frequencies in one step");
    analysis.sweep = {data.real(0), data.real(1, data.real(0)),
                      data.integer(2, 0) < 2 ? 20 : data.integer(2),
                      data.real(3) < 1 ? 3 : data.real(3)};
    if (card.get("HARMONIC") != "NO") return;
    // The terms are the real ones, of as many samples.
    analysis.instants = analysis.samples = data.integer(4, 0) > 1 ? data.integer(4) : 20;
    analysis.harmonics = analysis.samples / 2;
    step.period_start = data.real(5);
    step.period = data.real(6, 1) - step.period_start;
    if (!(data.real(0) > 0)) data.place.fail("the frequency of periodic loads must be positive");
    if (!(step.period > 0)) data.place.fail("the period of the loads must end after it starts");
    return;
  }
  const bool dynamic = analysis.by_modes || card.keyword == "DYNAMIC";
  step.transient = dynamic || (step.thermal && !card.has("STEADYSTATE"));
  if (data.real(0) < 0 || data.real(1) < 0)
    data.place.fail("the increment and the length of a step cannot be negative");
  step.period = data.real(1) == 0 ? 1 : data.real(1);
  step.increment = data.real(0) == 0 ? step.period : data.real(0);
  if (analysis.by_modes && card.has("STEADYSTATE")) {
    step.steady_within = data.real(1);
    if (!(data.real(0) > 0 && step.steady_within > 0 && step.steady_within < 1))
      card.place.fail("STEADY STATE needs an increment, and then a relative error between 0 and 1");
    step.period = step.increment;
  }
  const auto share = [&](double length, double blank) {
    return length > 0 ? std::min(1.0, length / step.period) : blank;
  };
  step.fixed_increments = card.has("DIRECT");
  Increments& increments = step.increments;
  increments.longest = share(card.has("DIRECT") ? step.increment : data.real(3), 1);
  increments.first = std::min(share(step.increment, 1), increments.longest);
  increments.shortest = std::min(share(data.real(2), increments.shortest), increments.first);
  if (step.transient && !card.has("DIRECT") && (!analysis.by_modes || card.has("DELTMX"))) {
    if (data.real(3) > 0) step.increment = std::min(step.increment, data.real(3));
    notes.push_back(
        {"fixed_time_step",
         fmt::format("step {} leaves its increments to the solver, and sheaf keeps them at {:g}; "
                     "halve that to see whether it is short enough",
                     step.number, std::min(step.increment, step.period))});
  }
  if (card.has("TIMERESET")) step.start -= step.period;
  if (!dynamic) return;
  analysis.type = AnalysisType::dynamic;
  analysis.alpha = card.real("ALPHA", analysis.alpha);
  if (analysis.by_modes) return;
  analysis.damping = properties.damping;
  analysis.mass = MassMatrix::consistent;  // CalculiX reduces it only for modes
}

}  // namespace sheaf::formats::detail::deck
