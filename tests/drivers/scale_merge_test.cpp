// What is derived from a study, on a stored one whose times and answers the tests replace.

#include <cmath>

#include <gmock/gmock.h>

#include "support/program.hpp"

namespace sheaf::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class ScaleMerge : public testing::Test {
 protected:
  Finished merge(const std::vector<json>& studies, const std::string& flags = "") {
    std::string files;
    for (std::size_t k = 0; k < studies.size(); ++k)
      files +=
          " " + folder.write(std::to_string(k) + ".json", studies[k].dump()).filename().string();
    return run_sheaf(folder, "scale --merge --json --output all" + files + " " + flags);
  }

  void set_times(int point, const std::vector<double>& seconds) {
    json& runs = study["points"][point]["runs"];
    const json first = runs[0];
    runs = json::array();
    for (const double time : seconds) {
      runs.push_back(first);
      runs.back().update({{"total", time}, {"solve", time / 2}});
    }
  }

  /// Makes the first two points runs of another problem, and returns what is derived from them.
  Finished with_results(const std::string& problem, const std::string& one,
                        const std::string& two) {
    study["problem"] = problem;
    json& points = study["points"];
    points.erase(points.begin() + 2, points.end());
    points[0]["results"] = json::parse(one);
    points[1]["results"] = json::parse(one);
    points[1]["results"].merge_patch(json::parse(two));
    set_times(0, {2});
    return merge({study});
  }

  Folder folder;
  /// A 20 x 20 stencil in CSR on 1, 2 and 4 threads, on 2 ranks, and on a space that was not built.
  json study = json::parse(read_file(SHEAF_SOURCE_DIR "/tests/stored/scaling_1.json"));
};

TEST_F(ScaleMerge, VersionOneOpens) {
  const Finished run = merge({study});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.json()["points"][3]["runs"], study["points"][3]["runs"]);
  EXPECT_EQ(run.json()["machines"], study["machines"]);
  EXPECT_THAT(run.err, HasSubstr("cuda failed"));
}

TEST_F(ScaleMerge, SpeedupEfficiencyAndExponentsFollowFromTheMedians) {
  set_times(0, {7, 100, 8});
  set_times(1, {8 / std::sqrt(2.0)});
  set_times(2, {3, 5});
  set_times(3, {4});
  const json all = merge({study}).json();
  const json& four = all["points"][2]["derived"];
  EXPECT_EQ(four["total_seconds"], 4);
  EXPECT_EQ(four["total_min"], 3);
  EXPECT_EQ(four["speedup"], 2);
  EXPECT_EQ(four["efficiency"], 0.5);
  EXPECT_EQ(all["points"][3]["derived"]["efficiency"], 1);
  EXPECT_EQ(all["fits"][0]["name"], "threads");
  EXPECT_NEAR(all["fits"][0]["exponent"], -0.5, 1e-12);
  EXPECT_EQ(all["fits"][1]["name"], "ranks");
  EXPECT_NEAR(all["fits"][1]["exponent"], -1, 1e-12);
  // 400 rows, 1920 entries and Jacobi: 12 x 1920 + (4 + 80 + 16) x 400 bytes an iteration.
  const double iterations = study["points"][2]["results"]["iterations"];
  EXPECT_EQ(four["bytes_per_second"], iterations * 63040 / 2);
  EXPECT_EQ(four["flops_per_second"], iterations * (2 * 1920 + 14 * 400) / 2);
  EXPECT_THAT(read_file(folder / "all/scaling.csv"), HasSubstr(",4,3,5,"));
  EXPECT_THAT(read_file(folder / "all/time.svg"), HasSubstr("threads (exponent -0.50)"));
  EXPECT_EQ(merge({study}, "--set phase=solve").json()["phase"], "solve");
}

TEST_F(ScaleMerge, TheExponentOfSizeIsFitted) {
  study["scaling"] = "size";
  study["points"].erase(4);
  for (int p = 0; p < 4; ++p) {
    study["points"][p].update({{"threads", 1}, {"ranks", 1}, {"problem_id", std::to_string(p)}});
    study["points"][p]["results"]["rows"] = 100 << p;
    set_times(p, {std::pow(8.0, p)});
  }
  const json fit = merge({study}).json()["fits"][0];
  EXPECT_EQ(fit["against"], "rows");
  EXPECT_NEAR(fit["exponent"], 3, 1e-12);
}

TEST_F(ScaleMerge, TheWorkModels) {
  const auto rate = [&](const char* problem, const std::string& results, const char* name) {
    return with_results(problem, results, "{}").json()["points"][0]["derived"][name];
  };
  EXPECT_EQ(rate("gp", R"({"rows": 30, "test": {"rows": 2}})", "flops_per_second"), 9000 + 1800);
  EXPECT_EQ(rate("gp", R"({"rows": 10, "training": {"evaluations": 7}})", "flops_per_second"),
            7000);
  EXPECT_EQ(rate("gp", R"({"rows": 100, "training": {"evaluations": 7}, "test": {"rows": 2},
                           "approximation": {"neighbors": 2, "prediction_neighbors": 6}})",
                 "flops_per_second"),
            7 * 100 * 9 + 2 * 72);
  EXPECT_EQ(rate("tracks", R"({"queries": [{"points_in_period": 5}]})", "bytes_per_second"), 80);
  EXPECT_EQ(rate("linear", R"({"rows": 5, "method": "cholesky"})", "bytes_per_second"), nullptr);
  EXPECT_EQ(rate("fem",
                 R"({"rows": 1, "nonzeros": 10, "storage": "csr", "iterations": 1,
                     "preconditioner": "amg", "multigrid": {"operator_complexity": 1.5}})",
                 "bytes_per_second"),
            124 + 80 + 4 * (8 * 15 + 16));
  study["points"][0]["input"].update(
      json::parse(R"({"data": {}, "grid": {"latitudes": 2, "longitudes": 4}})"));
  study["points"][1]["input"] = study["points"][0]["input"];
  EXPECT_NEAR(rate("spherical_kde",
                   R"({"bandwidth": 90, "significance": {"replicates": 3, "effective_size": 5}})",
                   "flops_per_second"),
              3 * 5 * 8 * 0.5 * 60, 1e-9);
}

TEST_F(ScaleMerge, AnswersMayDifferOnlyAsTheirKindAllows) {
  const std::string fem = R"({"iterations": 9, "nodes": 4, "measure": 1.0, "max_von_mises": 90.0,
      "probes": {"D": {"stress": {"xx": 1e-9, "yy": 90.0}}}, "total_load": [0.0, 1e-12]})";
  const std::string scan = R"({"clusters": [{"members": ["a"], "p_value": 0.001}]})";
  const std::string linear = R"({"converged": true, "max_error": 1e-7})";
  struct Case {
    std::string problem, results, change, fault;
  };
  for (const auto& [problem, results, change, fault] : std::vector<Case>{
           {"fem", fem, R"({"iterations": 12, "storage": "csr", "total_load": [1e-11, 0.0]})", ""},
           {"fem", fem, R"({"probes": {"D": {"stress": {"xx": -1e-7}}}})", ""},
           {"fem", fem, R"({"probes": {"D": {"stress": {"xx": 0.1}}}})", "probes.D.stress.xx is"},
           {"fem", fem, R"({"nodes": 5})", "nodes is 4 and 5"},
           {"fem", fem, R"({"probes": null})", "only one has probes"},
           {"linear", linear, R"({"max_error": 3e-7})", ""},
           {"linear", linear, R"({"max_error": 0.1})", "max_error"},
           {"scan", scan, R"({"clusters": [{"members": ["b"], "p_value": 0.001}]})", "members.0"},
           {"scan", scan, R"({"clusters": [{"members": ["a"], "p_value": 0.00100000000001}]})",
            "p_value"},
           {"gp", R"({"log_marginal_likelihood": 5.0})", R"({"log_marginal_likelihood": 5.01})",
            "likelihood"},
           {"tracks", R"({"queries": [{"hits": 1}]})", R"({"queries": [{"hits": 2}]})", "hits"}}) {
    const Finished run = with_results(problem, results, change);
    EXPECT_EQ(run.status, fault.empty() ? 0 : 3) << change << run.err;
    EXPECT_THAT(run.err, HasSubstr(fault));
    EXPECT_EQ(read_file(folder / "all/report.html").find("DISAGREE") == std::string::npos,
              fault.empty());
  }
}

TEST_F(ScaleMerge, MachinesKeepTheirOwnBaselines) {
  set_times(0, {8});
  set_times(1, {4});
  const json first = study;
  set_times(0, {12});
  const json all = merge({first, study}).json();
  ASSERT_EQ(all["points"].size(), 10);
  EXPECT_EQ(all["machines"][1]["name"], "example (2)");
  EXPECT_EQ(all["points"][1]["derived"]["speedup"], 2);
  EXPECT_EQ(all["points"][6]["derived"]["speedup"], 3);
  EXPECT_EQ(all["agreement"]["compared"], 7);
}

TEST_F(ScaleMerge, TheReportOpensWithFailuresAndThenTheAnswer) {
  ASSERT_EQ(merge({study}).status, 0);
  EXPECT_THAT(read_file(folder / "all/report.html"),
              testing::AllOf(HasSubstr("<main>\n<p class=\"failure\">The point "),
                             HasSubstr("<p class=\"answer\">The fastest point, "),
                             Not(HasSubstr("Other results"))));
}

TEST_F(ScaleMerge, UsersTextStaysText) {
  study["machines"][0]["name"] = "=<b>";
  for (json& point : study["points"]) point["machine"] = "=<b>";
  ASSERT_EQ(merge({study, study}).status, 0);
  for (const char* file : {"all/report.html", "all/speedup.svg", "all/phases.svg"}) {
    EXPECT_THAT(read_file(folder / file), HasSubstr("=&#60;b&#62;"));
    EXPECT_THAT(read_file(folder / file), Not(HasSubstr("<b>")));
  }
  EXPECT_THAT(read_file(folder / "all/scaling.csv"), HasSubstr("\n'=<b>,"));
}

TEST_F(ScaleMerge, OtherFilesAreRefused) {
  for (const auto& [change, message] : std::vector<std::pair<std::string, std::string>>{
           {R"({"format": null})", "expected the scaling.json"},
           {R"({"format_version": 2})", "version 2"},
           {R"({"problem": "gp"})", "but 0.json is 'strong scaling of linear'"},
           {R"({"machines": []})", "damaged"},
           {R"({"scaling": "odd"})", "there is no scaling 'odd'"},
           {R"({"points": []})", "it has no points"},
           {R"({"points": [{"space": 1}]})", "damaged"}}) {
    json other = study;
    other.merge_patch(json::parse(change));
    const Finished run = merge({study, other});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, testing::AllOf(HasSubstr("1.json: "), HasSubstr(message)));
  }
  set_times(0, {1, 2});
  study["points"][0]["runs"][0]["more"] = 1;
  expect_refusal(merge({study}), "0.json: the study is damaged: the runs of a point");
}

}  // namespace
}  // namespace sheaf::test
