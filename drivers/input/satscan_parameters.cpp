#include "input/satscan_parameters.hpp"

#include <map>

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"

namespace sheaf::input {
namespace {

using formats::detail::excerpt;
using formats::detail::lowered;
using formats::detail::take_field;
using formats::detail::trimmed;

/// Switches and choices of what sheaf lacks: each must be n or 0.
constexpr std::string_view lacking = R"(
  StudyPeriodCheckType GeographicalCoordinatesCheckType UseLocationsNetworkFile UseNeighborsFile
  UseMetaLocationsFile MultipleCoordinatesType UseMaxCirclePopulationFileOption IsotonicScan
  SpatialWindowShapeType RiskLimitHighClusters RiskLimitLowClusters TimeTrendAdjustmentType
  AdjustForWeeklyTrends SpatialAdjustmentType UseAdjustmentsByRRFile IterativeScan
  PerformStandardDrilldown PerformBernoulliDrilldown CalculateOliveira PerformPowerEvaluation
  CriteriaForReportingSecondaryClusters UseReportOnlySmallerClusters SimulatedDataMethodType
  RandomlyGenerateSeed)";

/// Settings of SaTScan's own output and running, then those behind a switch that is off, or of
/// another kind of analysis. A star stands for any ending.
constexpr std::string_view harmless = R"(
  ResultsFile ResultsTitle OutputGoogle* OutputShapefiles OutputCartesianGraph OutputTemporalGraph*
  MostLikelyCluster* CensusAreasReported* IncludeRelativeRisks* SaveSimLLRs* Launch* CompressKML*
  IncludeClusterLocationsKML ThresholdLocationsSeparateKML TemporalGraph* CriticalValue*
  ReportClusterRank ReportGumbel PrintAsciiColumnHeaders CutoffClusterLinelistCSV Email*
  CustomEmail* LineListIndividualCache PrintSimulatedDataToFile SimulatedDataOutputFilename
  NumberParallelProcesses SuppressWarnings LogRunToHistoryFile ExecutionType ProspectiveFrequency*
  DataSet1-Name

  MultipleDataSetsPurposeType LocationsNetworkFilename PurposeLocationsNetworkFile NeighborsFilename
  MetaLocationsFilename MultipleLocationsFile MaxSpatialSizeInMaxCirclePopulationFile
  MaxCirclePopulationFile NonCompactnessPenalty Ellipse* IntervalStartRange IntervalEndRange
  RiskThreshold* TimeTrendPercentage TimeStratifiedAdjLength TimeTrendType
  AdjustmentsByKnownRelativeRisksFilename EarlyTerminationThreshold ProspectiveStartDate
  IterativeScanMax* Drilldown* NumBootstrapReplications OliveiraPvalueCutoff PowerE*
  NumberPowerReplications AlternativeHypothesisFilename ReportPowerEvaluationSimulationData
  GiniIndex* SpatialMaxima ReportGiniIndexCoefficents MaxSpatialSizeInPopulationAtRisk_Reported
  UseMaxCirclePopulationFileOption_Reported MaxSizeInMaxCirclePopulationFile_Reported
  UseDistanceFromCenterOption_Reported MaxSpatialSizeInDistanceFromCenter_Reported
  SimulatedDataInputFilename GridFile ControlFile PopulationFile MaxSpatialSizeInDistanceFromCenter
  TimeAggregationUnits TimeAggregationLength MinimumTemporalClusterSize MaxTemporalSize
  MaxTemporalSizeInterpretation IncludePurelyTemporal IncludePurelySpatial IncludeClusters
  AdjustForEarlierAnalyses ReportGiniClusters)";

bool listed(std::string_view names, const std::string& name) {
  for (std::string_view word; !(word = take_field(names)).empty();) {
    const bool stem = word.ends_with('*');
    word.remove_suffix(stem ? 1 : 0);
    if (lowered(stem ? name.substr(0, word.size()) : name) == lowered(word)) return true;
  }
  return false;
}

struct Setting {
  std::string name;
  std::string value;
  std::string where;
  bool used = false;

  [[noreturn]] void fail(const std::string& cause) const { throw Error(where, cause); }
  [[nodiscard]] bool on() const {
    if (listed("y yes true", value)) return true;
    if (listed("n no false", value)) return false;
    return number() != 0;
  }
  [[nodiscard]] double number() const {
    const std::optional<double> parsed = formats::detail::to_real(value);
    if (!parsed) fail(excerpt(value) + " is not a valid value");
    return *parsed;
  }
  /// The word for a numbered choice; an empty one is lacking.
  [[nodiscard]] std::string word(const std::vector<std::string>& words) const {
    std::vector<std::string> valid;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i].empty()) continue;
      if (number() == static_cast<double>(i)) return words[i];
      valid.push_back(fmt::format("{} ({})", i, words[i]));
    }
    fail(fmt::format("sheaf lacks {}; it has {}", excerpt(value), fmt::join(valid, ", ")));
  }
};

class Translator {
 public:
  explicit Translator(const std::filesystem::path& file)
      : root_{.kind = Document::Kind::map, .where = file.string(), .base = file.parent_path()} {
    std::optional<std::string> content = formats::detail::FileReader(file).read_all(1U << 20U);
    if (!content) throw Error(root_.where, "larger than the limit of 1 MiB");
    std::string_view text = formats::detail::without_bom(*content);
    if (text.find('\n') == std::string_view::npos) std::ranges::replace(*content, '\r', '\n');
    for (int number = 1; !text.empty(); ++number) {
      const std::string line(trimmed(formats::detail::take_line(text)));
      if (line.empty() || line.find_first_of(";#[") == 0) continue;
      const std::string where = fmt::format("{}:{}", root_.where, number);
      const std::size_t equals = line.find('=');
      if (equals == std::string::npos)
        throw Error(where, "expected Setting=value, but found " + excerpt(line));
      const std::string name(trimmed(line.substr(0, equals)));
      if (!positions_.emplace(lowered(name), settings_.size()).second)
        throw Error(where, "the setting " + excerpt(name) + " is repeated");
      std::string value(trimmed(line.substr(equals + 1)));
      // Windows copies a path with quotes.
      if (value.size() > 1 && value.starts_with('"') && value.ends_with('"'))
        value = value.substr(1, value.size() - 2);
      settings_.push_back({name, value, where + ": " + excerpt(name)});
    }
  }

  Document translate() {
    put("problem", {.where = root_.where}, "scan");
    const std::string model = choose("model", "ModelType", {"poisson", "bernoulli", "permutation"});
    const std::string analysis =
        choose("analysis", "AnalysisType", {"", "spatial", "", "retrospective", "prospective"});
    if (find("ScanAreas") != nullptr) choose("rates", "ScanAreas", {"", "high", "low", "both"});
    copy("satscan_version", "Version");
    translate_data(model);
    translate_period(analysis != "spatial");
    translate_significance();

    refuse_if_on(lacking);
    refuse_if_on(analysis == "spatial" ? "ReportGiniClusters"
                                       : "IncludePurelyTemporal IncludePurelySpatial");
    if (analysis == "retrospective") refuse_if_on("IncludeClusters");
    if (analysis == "prospective") refuse_if_on("AdjustForEarlierAnalyses");
    if (const Setting* ranked = find("ReportHierarchicalClusters"); ranked && !ranked->on())
      ranked->fail("sheaf always reports secondary clusters this way; set it to y");
    for (const Setting& setting : settings_) {
      if (!setting.used && !setting.value.empty() && !listed(harmless, setting.name))
        setting.fail("sheaf does not know this setting, which might change the result");
    }
    return root_;
  }

 private:
  void translate_data(const std::string& model) {
    put_file("data.cases", "CaseFile");
    put_file("data.coordinates", "CoordinatesFile");
    if (model == "poisson") put_file("data.population", "PopulationFile");
    if (model == "bernoulli") put_file("data.controls", "ControlFile");
    if (model != "bernoulli") put("data.covariates", need("CaseFile"), "all");
    if (on("UseGridFile")) put_file("data.centers", "GridFile");
    const bool kilometres = choose("data.coordinate_system", "CoordinatesType",
                                   {"cartesian", "geographic"}) == "geographic";
    if (const Setting* share = find("MaxSpatialSizeInPopulationAtRisk"))
      put("window.max_population_fraction", *share, fmt::to_string(share->number() / 100));
    if (on("UseDistanceFromCenterOption")) {
      const Setting& radius = need("MaxSpatialSizeInDistanceFromCenter");
      put("window.max_radius", radius, fmt::to_string(radius.number() * (kilometres ? 1000 : 1)));
    }
    copy("window.min_cases.high", "MinimumCasesInHighRateClusters");
    copy("window.min_cases.low", "MinimumCasesInLowRateClusters");
  }

  void translate_period(bool temporal) {
    const Setting& precision = need("PrecisionCaseTimes");
    const std::string kind = precision.word({"none", "years", "months", "days", "generic"});
    put("data.dated", precision, kind == "none" ? "false" : "true");
    copy("period.from", "StartDate");
    copy("period.to", "EndDate");
    if (!temporal) {
      if (kind == "generic") put("period.step", precision, "1");
      return;
    }
    std::string unit =
        need("TimeAggregationUnits").word({"", "years", "months", "days", "generic"});
    unit = unit == "generic" ? "" : " " + unit;
    const Setting& step = need("TimeAggregationLength");
    put("period.step", step, step.value + unit);
    if (const Setting* least = find("MinimumTemporalClusterSize"))
      put("window.min_duration", *least, least->value + unit);
    if (const Setting* most = find("MaxTemporalSize")) {
      const bool share =
          need("MaxTemporalSizeInterpretation").word({"percentage", "time"}) != "time";
      put("window.max_duration", *most, most->value + (share ? "%" : unit));
    }
  }

  void translate_significance() {
    copy("significance.replicates", "MonteCarloReps");
    if (const Setting* seed = find("RandomSeed"); seed != nullptr && seed->number() != 12345678)
      seed->fail("sheaf has SaTScan's stream only for its usual seed, 12345678");
    if (const Setting* kind = find("PValueReportType")) {
      const bool plain = kind->word({"default", "standard Monte Carlo"}) != "default";
      for (const char* key : {"significance.early_stop", "significance.gumbel"})
        put(key, *kind, plain ? "false" : "true");
    }
  }

  /// Null if it is absent or empty.
  const Setting* find(std::string_view name) {
    const auto found = positions_.find(lowered(name));
    if (found == positions_.end() || settings_[found->second].value.empty()) return nullptr;
    settings_[found->second].used = true;
    return &settings_[found->second];
  }
  const Setting& need(const std::string& name) {
    const Setting* setting = find(name);
    if (setting == nullptr) throw Error(root_.where, "the setting " + name + " needs a value");
    return *setting;
  }
  bool on(std::string_view name) { return find(name) != nullptr && find(name)->on(); }

  void refuse_if_on(std::string_view names) {
    for (std::string_view name; !(name = take_field(names)).empty();) {
      if (!on(name)) continue;
      find(name)->fail("sheaf lacks what " + excerpt(find(name)->value) +
                       " asks for, which would change the result");
    }
  }

  void put(const std::string& key, const Setting& from, const std::string& text) {
    set_in_document(
        root_, key,
        {.kind = Document::Kind::scalar, .text = text, .where = from.where, .base = root_.base});
  }
  void copy(const std::string& key, const std::string& name) {
    if (const Setting* setting = find(name)) put(key, *setting, setting->value);
  }
  void put_file(const std::string& key, const std::string& name) {
    std::string path = need(name).value;
    std::ranges::replace(path, '\\', '/');
    put(key, need(name), path);
  }
  std::string choose(const std::string& key, const std::string& name,
                     const std::vector<std::string>& words) {
    std::string word = need(name).word(words);
    put(key, need(name), word);
    return word;
  }

  Document root_;
  std::vector<Setting> settings_;
  std::map<std::string, std::size_t> positions_;  ///< By name, in lower case.
};

}  // namespace

Document load_satscan_parameters(const std::filesystem::path& file) {
  return Translator(file).translate();
}

}  // namespace sheaf::input
