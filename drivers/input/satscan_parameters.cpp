#include "input/satscan_parameters.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "input/satscan_settings.hpp"

namespace sheaf::input {
namespace {

using Setting = SatscanSetting;
using Words = std::vector<std::string>;

/// Switches and choices of what sheaf lacks: each must be n or 0.
constexpr std::string_view lacking = R"(
  UseMetaLocationsFile MultipleCoordinatesType UseMaxCirclePopulationFileOption
  PerformStandardDrilldown PerformBernoulliDrilldown CalculateOliveira PerformPowerEvaluation
  SimulatedDataMethodType RandomlyGenerateSeed PValues2PrespecifiedLLRs)";

/// Switches for what sheaf does not make or send. A note names those that are on.
constexpr std::array unmade{"OutputGoogleEarthKML", "OutputGoogleMaps",
                            "OutputCartesianGraph", "OutputTemporalGraphHTML",
                            "CriticalValue",        "PrintSimulatedDataToFile",
                            "LineListCaseFile",     "EmailResultsSummary",
                            "EmailAlwaysSummary",   "EmailCutoffSummary"};

/// SaTScan's, where they are not those of the keys. Scripts often write only what differs.
constexpr std::string_view defaults = R"(
  AnalysisType=1 ModelType=0 CoordinatesType=1 PrecisionCaseTimes=1 StartDate=2000/1/1
  EndDate=2000/12/31 MaxTemporalSizeInterpretation=0)";

/// Settings of output that sheaf does not write and of SaTScan's running, then those behind a
/// switch that is off, or of another kind of analysis.
constexpr std::string_view harmless = R"(
  ResultsTitle OutputGoogle* Google* OutputCartesianGraph OutputTemporalGraph* Launch* CompressKML*
  IncludeClusterLocationsKML ThresholdLocationsSeparateKML TemporalGraph* CriticalValue*
  ReportClusterRank CutoffClusterLinelistCSV Email* CustomEmail* LineList* EventGroup*
  *-SourceLinelistFieldMap
  ClusterSignificance* PrintSimulatedDataToFile SimulatedDataOutputFilename NumberParallelProcesses
  SuppressWarnings LogRunToHistoryFile AnalysisHistoryFile ExecutionType ValidateParameters
  TimeTrendConvergence ReportGiniIndexCoefficents DataSet* LLR1 LLR2 EarlySimulationTermination

  OutputShapefiles MostLikelyCluster* CensusAreasReported* IncludeRelativeRisks* SaveSimLLRs*
  PrintAsciiColumnHeaders ReportGumbel ProspectiveFrequency* MultipleDataSetsPurposeType
  LocationsNetworkFilename* PurposeLocationsNetworkFile NeighborsFilename* MetaLocationsFilename*
  MultipleLocationsFile* MaxSpatialSizeInMaxCirclePopulationFile MaxCirclePopulationFile*
  NonCompactnessPenalty Ellipse* IntervalStartRange IntervalEndRange RiskThreshold* TimeTrend*
  TimeStratifiedAdjLength AdjustmentsByKnownRelativeRisksFilename* EarlyTerminationThreshold
  ProspectiveStartDate IterativeScanMax* Drilldown* NumBootstrapReplications OliveiraPvalueCutoff
  PowerE* NumberPowerReplications AlternativeHypothesisFilename* ReportPowerEvaluationSimulationData
  GiniIndex* SpatialMaxima *_Reported SimulatedDataInputFilename GridFile* CaseFile-* CaseFile
  ControlFile* PopulationFile* CoordinatesFile* CoordinatesType Polygon* UseGridFile StartDate EndDate
  PrecisionCaseTimes MaxSpatialSizeIn* UseDistanceFromCenterOption SpatialWindowShapeType IsotonicScan
  UseLocationsNetworkFile UseNeighborsFile TimeAggregationUnits TimeAggregationLength
  MinimumTemporalClusterSize MaxTemporalSize MaxTemporalSizeInterpretation IncludePurely*
  IncludeClusters AdjustForEarlierAnalyses ReportGiniClusters ReportHierarchicalClusters
  CriteriaForReportingSecondaryClusters UseReportOnlySmallerClusters)";

class Translator {
 public:
  Translator(const std::filesystem::path& file, const std::vector<SatscanSetting>& overrides)
      : root_{.kind = Document::Kind::map, .where = file.string(), .base = file.parent_path()},
        settings_(file) {
    for (const Setting& setting : overrides) settings_.replace(setting);
    // Before version 9, this was the choice of p-values.
    if (on("EarlySimulationTermination")) settings_.assume("PValueReportType=2");
    settings_.assume(defaults);
  }

  Document translate() {
    settings_.refuse_if_on(lacking);
    try {
      translate_all();
    } catch (const Error&) {
      settings_.throw_refusals();  // which may be why
      throw;
    }
    settings_.refuse_the_rest(harmless);
    settings_.throw_refusals();
    return root_;
  }

 private:
  [[nodiscard]] bool model_is(std::string_view names) const { return is_listed(names, model_); }
  [[nodiscard]] bool analysis_is(std::string_view names) const {
    return is_listed(names, analysis_);
  }
  [[nodiscard]] bool is_temporal() const { return analysis_is("*temporal seasonal"); }

  void translate_all() {
    put("problem", {.where = root_.where}, "scan");
    model_ = choose("model", "ModelType",
                    {"poisson", "bernoulli", "permutation", "ordinal", "exponential", "normal",
                     "continuous_poisson", "multinomial"});
    analysis_ = choose("analysis", "AnalysisType",
                       {"", "spatial", "temporal", "retrospective", "prospective", "trends",
                        "prospective_temporal", "seasonal"});
    if (find("ScanAreas") != nullptr) choose("rates", "ScanAreas", {"", "high", "low", "both"});
    copy("satscan_version", "Version");
    if (model_is("normal") || analysis_is("temporal seasonal trends") ||
        (analysis_is("retrospective") && on("IncludePurelyTemporal")))
      follow_quirks(need("ModelType"));
    if (!is_temporal()) translate_places();
    if (model_is("continuous_poisson")) {
      translate_region();
    } else {
      translate_counts();
      translate_period();
    }
    if (on("StudyPeriodCheckType"))
      put("data.skip_outside_period", need("StudyPeriodCheckType"), "true");
    if (on("GeographicalCoordinatesCheckType"))
      put("data.skip_unknown_locations", need("GeographicalCoordinatesCheckType"), "true");
    translate_limits();
    translate_adjustments();
    if (!is_temporal()) translate_listing();
    translate_significance();
    if (find("ResultsFile") != nullptr) translate_output();
  }

  void follow_quirks(const Setting& cause) { put("satscan_quirks", cause, "true"); }

  void translate_places() {
    const bool neighbours = on("UseNeighborsFile");
    const bool network = on("UseLocationsNetworkFile");
    if (neighbours) put_file(root_, "data.", "neighbors", "NeighborsFilename");
    if (network) {
      put_file(root_, "data.", "network", "LocationsNetworkFilename");
      follow_quirks(need("UseLocationsNetworkFile"));
      const Setting* purpose = find("PurposeLocationsNetworkFile");
      if (purpose != nullptr) settings_.word(*purpose, {"", "the definition of the network"});
    }
    if (neighbours) return;
    if (!network || find("CoordinatesFile") != nullptr)
      put_file(root_, "data.", "coordinates", "CoordinatesFile");
    if (on("UseGridFile")) put_file(root_, "data.", "centers", "GridFile");
    kilometres_ = choose("data.coordinate_system", "CoordinatesType",
                         {"cartesian", "geographic"}) == "geographic";
    if (on("SpatialWindowShapeType")) translate_ellipses();
  }

  void translate_ellipses() {
    choose("window.shape", "SpatialWindowShapeType", {"circle", "ellipse"});
    follow_quirks(need("SpatialWindowShapeType"));
    if (const Setting* penalty = find("NonCompactnessPenalty"))
      choose("window.non_compactness_penalty", penalty->name, {"0", "0.5", "1"});
    if (find("EllipseShapes") == nullptr) return;
    const std::vector<Setting> shapes = need("EllipseShapes").items();
    const std::vector<Setting> angles = need("EllipseAngles").items();
    if (shapes.size() != angles.size())
      need("EllipseAngles").fail("expected one number for each of EllipseShapes");
    std::vector<Document> ellipses(shapes.size());
    for (std::size_t k = 0; k < shapes.size(); ++k) {
      ellipses[k].where = shapes[k].where;
      set_in_document(ellipses[k], "shape", scalar(shapes[k], shapes[k].value));
      set_in_document(ellipses[k], "angles", scalar(angles[k], angles[k].value));
    }
    set_in_document(root_, "window.ellipses", list(need("EllipseShapes"), ellipses));
  }

  void translate_region() {
    std::vector<Document> polygons{scalar(need("Polygon1"), need("Polygon1").value)};
    while (const Setting* next = find(fmt::format("Polygon{}", polygons.size() + 1)))
      polygons.push_back(scalar(*next, next->value));
    set_in_document(root_, "data.region", list(need("Polygon1"), polygons));
  }

  /// `number` ends the names of a further data set's settings.
  void put_set(Document& parent, const std::string& prefix, const std::string& number) {
    put_file(parent, prefix, "cases", "CaseFile" + number);
    if (model_is("bernoulli")) put_file(parent, prefix, "controls", "ControlFile" + number);
    if (model_is("poisson") && (!is_temporal() || find("PopulationFile" + number) != nullptr))
      put_file(parent, prefix, "population", "PopulationFile" + number);
  }

  void translate_counts() {
    put_set(root_, "data.", "");
    if (model_is("poisson permutation")) put("data.covariates", need("CaseFile"), "all");
    std::vector<Document> sets;
    while (const Setting* next = find(fmt::format("CaseFile{}", sets.size() + 2))) {
      const std::string number = std::to_string(sets.size() + 2);
      put_set(sets.emplace_back(Document{.where = next->where}), "", number);
    }
    if (sets.empty()) return;
    set_in_document(root_, "data.further_sets", list(need("CaseFile2"), sets));
    if (find("MultipleDataSetsPurposeType") != nullptr)
      choose("data_sets", "MultipleDataSetsPurposeType", {"multivariate", "adjust"});
  }

  void translate_period() {
    const Setting& precision = need("PrecisionCaseTimes");
    const std::string kind = settings_.word(precision, {"none", "year", "month", "day", "generic"});
    put("data.dated", precision, kind == "none" ? "false" : "true");
    if (is_listed("year month", kind) && find("ResultsFile") != nullptr)
      put("output.satscan.precision", precision, kind);
    copy("period.from", "StartDate");
    copy("period.to", "EndDate");
    if (analysis_is("spatial")) {
      if (kind == "generic") put("period.step", precision, "1");
      return;
    }
    std::string unit =
        settings_.word(need("TimeAggregationUnits"), {"", "years", "months", "days", "generic"});
    unit = unit == "generic" ? "" : " " + unit;
    const Setting& step = need("TimeAggregationLength");
    put("period.step", step, step.value + unit);
    if (analysis_is("trends")) return settings_.refuse_if_on("TimeTrendType");
    settings_.refuse_if_on(analysis_is("prospective*") ? "AdjustForEarlierAnalyses"
                                                       : "IncludeClusters");
    if (const Setting* least = find("MinimumTemporalClusterSize"))
      put("window.min_duration", *least, least->value + unit);
    if (const Setting* most = find("MaxTemporalSize")) {
      const bool share =
          settings_.word(need("MaxTemporalSizeInterpretation"), {"percentage", "time"}) != "time";
      put("window.max_duration", *most, most->value + (share ? "%" : unit));
    }
  }

  /// Of windows, or with the ending _Reported of the clusters that are listed.
  void put_sizes(const std::string& section, const std::string& ending) {
    if (const Setting* share = find("MaxSpatialSizeInPopulationAtRisk" + ending))
      put(section + ".max_population_fraction", *share, fmt::to_string(share->number() / 100));
    if (!on("UseDistanceFromCenterOption" + ending)) return;
    const Setting& radius = need("MaxSpatialSizeInDistanceFromCenter" + ending);
    put(section + ".max_radius", radius,
        fmt::to_string(radius.number() * (kilometres_ ? 1000 : 1)));
  }

  void translate_limits() {
    if (!is_temporal()) put_sizes("window", "");
    copy("window.min_cases.high", "MinimumCasesInHighRateClusters");
    copy("window.min_cases.low", "MinimumCasesInLowRateClusters");
    if (on("RiskLimitHighClusters"))
      copy("window.min_risk_high", need("RiskThresholdHighClusters").name);
    if (on("RiskLimitLowClusters"))
      copy("window.max_risk_low", need("RiskThresholdLowClusters").name);
    if (analysis_is("spatial")) put_if_on("window.isotonic", "IsotonicScan");
    if (!analysis_is("retrospective prospective")) return;
    put_if_on("window.include_temporal", "IncludePurelyTemporal");
    put_if_on("window.include_spatial", "IncludePurelySpatial");
  }

  void translate_adjustments() {
    put_if_on("adjust.day_of_week", "AdjustForWeeklyTrends");
    // SaTScan passes over a trend where the model or the analysis has no use for one.
    if (on("TimeTrendAdjustmentType") && model_is("poisson bernoulli") && !analysis_is("spatial") &&
        choose("adjust.trend", "TimeTrendAdjustmentType",
               {"none", "nonparametric", "given", "log_linear", "stratified"}) == "given")
      copy("adjust.trend_percent", need("TimeTrendPercentage").name);
    if (model_is("bernoulli") && on("TimeTrendAdjustmentType"))
      follow_quirks(need("TimeTrendAdjustmentType"));
    if (on("SpatialAdjustmentType")) {
      choose("adjust.space", "SpatialAdjustmentType", {"none", "stratified", "nonparametric"});
      follow_quirks(need("SpatialAdjustmentType"));
    }
    if (on("AdjustForWeeklyTrends") && model_is("poisson"))
      follow_quirks(need("AdjustForWeeklyTrends"));
    if (!on("UseAdjustmentsByRRFile")) return;
    put_file(root_, "data.", "known_risks", "AdjustmentsByKnownRelativeRisksFilename");
    follow_quirks(need("UseAdjustmentsByRRFile"));
  }

  void translate_listing() {
    if (const Setting* ranked = find("ReportHierarchicalClusters");
        ranked != nullptr && !ranked->on())
      put("clusters.hierarchical", *ranked, "false");
    if (on("CriteriaForReportingSecondaryClusters")) {
      choose("clusters.overlap", "CriteriaForReportingSecondaryClusters",
             {"none", "no_center_in_other", "no_center_in_likelier", "no_likelier_center",
              "no_mutual_centers", "any"});
    }
    if (on("UseReportOnlySmallerClusters")) {
      put_sizes("clusters", "_Reported");
      settings_.refuse_if_on("UseMaxCirclePopulationFileOption_Reported");
    }
    // SaTScan turns them off where it has none.
    const bool multivariate = find("CaseFile2") != nullptr && !on("MultipleDataSetsPurposeType");
    if (!on("ReportGiniClusters") || !analysis_is("spatial") || model_is("ordinal multinomial") ||
        on("IsotonicScan") || on("IterativeScan") || multivariate)
      return;
    if (model_is("bernoulli")) follow_quirks(need("ReportGiniClusters"));
    put("clusters.gini.all", need("ReportGiniClusters"),
        on("GiniIndexClusterReportingType") ? "true" : "false");
    copy("clusters.gini.p_value", "GiniIndexClustersPValueCutOff");
    if (find("SpatialMaxima") == nullptr) return;
    std::vector<Document> fractions;
    for (const Setting& item : need("SpatialMaxima").items())
      fractions.push_back(scalar(item, fmt::to_string(item.number() / 100)));
    set_in_document(root_, "clusters.gini.fractions", list(need("SpatialMaxima"), fractions));
  }

  void translate_significance() {
    copy("significance.replicates", "MonteCarloReps");
    if (const Setting* seed = find("RandomSeed"); seed != nullptr && seed->number() != 12345678)
      settings_.refuse(*seed, "sheaf has SaTScan's stream only for its usual seed, 12345678");
    if (const Setting* type = find("PValueReportType")) {
      const std::string kind =
          settings_.word(*type, {"default", "standard", "sequential", "Gumbel"});
      put("significance.early_stop", *type,
          is_listed("default sequential", kind) ? "true" : "false");
      put("significance.gumbel", *type, kind == "default" ? "true" : "false");
      if (kind == "Gumbel") put("significance.gumbel_only", *type, "true");
      const Setting* after = find("EarlyTerminationThreshold");
      if (kind == "sequential")
        put("significance.stop_after", after != nullptr ? *after : *type,
            after != nullptr ? after->value : "50");
      if (is_listed("standard sequential", kind) && find("ResultsFile") != nullptr &&
          (find("ScanAreas") == nullptr || need("ScanAreas").number() == 1))
        put_if_on("output.satscan.gumbel", "ReportGumbel");
    }
    const bool prospective = analysis_is("prospective*");
    if (prospective && on("ProspectiveFrequencyType")) {
      const Setting& unit = need("ProspectiveFrequencyType");
      const double in_a_year =
          std::stod(settings_.word(unit, {"", "365.25", "52", "12", "4", "1"}));
      const double count =
          find("ProspectiveFrequency") != nullptr ? need("ProspectiveFrequency").number() : 1;
      put("significance.days_between_analyses", unit, fmt::to_string(count * 365.25 / in_a_year));
    }
    if (!on("IterativeScan")) return;
    put("iterations", need("IterativeScan"), "true");
    copy("iterations.most", "IterativeScanMaxIterations");
    if (const Setting* limit = find("IterativeScanMaxPValue"))
      copy(prospective && limit->number() >= 1 ? "iterations.min_recurrence_interval"
                                               : "iterations.max_p_value",
           limit->name);
  }

  void translate_output() {
    const Setting& file = need("ResultsFile");
    set_in_document(root_, "output.satscan.file", path(file, true));
    put("output.satscan.headers", file, on("PrintAsciiColumnHeaders") ? "true" : "false");
    std::vector<Document> ignored;
    for (const char* name : unmade) {
      if (on(name)) ignored.push_back(scalar(need(name), name));
    }
    for (const char* name : {"CaseFile-SourceLinelistFieldMap", "EmailSignificantRecipients"}) {
      if (find(name) != nullptr) ignored.push_back(scalar(need(name), name));
    }
    if (!ignored.empty()) set_in_document(root_, "output.satscan.ignored", list(file, ignored));
    put_if_on("output.satscan.rank", "ReportClusterRank");
    // SaTScan has none for Cartesian coordinates, and a network's tables then lack them too.
    if (kilometres_ || !on("UseLocationsNetworkFile"))
      put_if_on("output.satscan.shapefile", "OutputShapefiles");
    // Asked for shapefiles and for neither of their tables, SaTScan makes both.
    const bool maps_members = on("OutputShapefiles") && kilometres_ &&
                              find("CoordinatesFile") != nullptr &&
                              !on("MostLikelyClusterEachCentroidDBase");
    for (const auto& [key, ending] :
         {std::pair{"output.satscan.text", "ASCII"}, {"output.satscan.dbase", "DBase"}}) {
      std::vector<Document> tables;
      for (const auto& [table, name] : {std::pair{"col", "MostLikelyClusterEachCentroid"},
                                        {"gis", "CensusAreasReportedClusters"},
                                        {"rr", "IncludeRelativeRisksCensusAreas"},
                                        {"sci", "MostLikelyClusterCaseInfoEachCentroid"},
                                        {"llr", "SaveSimLLRs"}}) {
        const std::string setting = name + std::string(ending);
        if (on(setting) || (maps_members && setting == "CensusAreasReportedClustersDBase"))
          tables.push_back(scalar(file, table));
      }
      set_in_document(root_, key, list(file, tables));
    }
  }

  /// With what the import wizard says of its layout.
  void put_file(Document& parent, const std::string& prefix, const std::string& role,
                const std::string& name) {
    set_in_document(parent, prefix + role, path(need(name), false));
    const std::string layout = fmt::format("{}layouts.{}.", prefix, role);
    const auto source = [&](const char* what) { return find(name + "-Source" + what); };
    const Setting* type = source("Type");
    const bool dbase = type != nullptr && settings_.word(*type, {"text", "dbase"}) == "dbase";
    if (dbase) set_in_document(parent, layout + "format", scalar(*type, "dbase"));
    for (const auto& [what, key] :
         {std::pair{"Delimiter", "separator"}, {"Grouper", "quote"}, {"Skip", "skip"}}) {
      if (const Setting* given = source(what); given != nullptr && !dbase)
        set_in_document(parent, layout + key, scalar(*given, given->value));
    }
    if (const Setting* header = source("FirstRowHeader"); header != nullptr && !dbase)
      set_in_document(parent, layout + "header", scalar(*header, header->on() ? "true" : "false"));
    const Setting* map = source("FieldMap");
    if (map == nullptr) return;
    std::vector<Document> fields;
    for (const Setting& item : map->items()) {
      fields.push_back(scalar(item, is_listed("oneCount", item.value)             ? "one"
                                    : is_listed("generatedId", item.value)        ? "row"
                                    : is_listed("unspecifiedPopDate", item.value) ? "unspecified"
                                                                                  : item.value));
    }
    set_in_document(parent, layout + "fields", list(*map, fields));
  }

  const Setting* find(std::string_view name) { return settings_.find(name); }
  const Setting& need(const std::string& name) { return settings_.need(name); }
  bool on(std::string_view name) { return settings_.on(name); }

  [[nodiscard]] Document scalar(const Setting& from, const std::string& text) const {
    return {.kind = Document::Kind::scalar, .text = text, .where = from.where, .base = root_.base};
  }
  /// SaTScan seeks a bare name beside the parameters, and a path from the working directory. What
  /// is not there is sought beside the parameters too.
  [[nodiscard]] Document path(const Setting& from, bool to_write) const {
    Document own = scalar(from, from.file_name());
    const std::filesystem::path given = own.text;
    std::error_code absent;
    if (given.has_parent_path() && exists(to_write ? given.parent_path() : given, absent))
      own.base.clear();
    return own;
  }
  static Document list(const Setting& from, std::vector<Document> items) {
    return {.kind = Document::Kind::list, .where = from.where, .children = std::move(items)};
  }
  void put(const std::string& key, const Setting& from, const std::string& text) {
    set_in_document(root_, key, scalar(from, text));
  }
  void put_if_on(const std::string& key, const std::string& name) {
    if (on(name)) put(key, need(name), "true");
  }
  void copy(const std::string& key, const std::string& name) {
    if (const Setting* setting = find(name)) put(key, *setting, setting->value);
  }
  std::string choose(const std::string& key, const std::string& name, const Words& words) {
    std::string word = settings_.word(need(name), words);
    put(key, need(name), word);
    return word;
  }

  Document root_;
  SatscanSettings settings_;
  std::string model_;
  std::string analysis_;
  bool kilometres_ = false;
};

}  // namespace

Document load_satscan_parameters(const std::filesystem::path& file,
                                 const std::vector<SatscanSetting>& overrides) {
  return Translator(file, overrides).translate();
}

}  // namespace sheaf::input
