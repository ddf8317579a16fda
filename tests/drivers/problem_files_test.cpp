// sheaf::io: a C++ caller reads and writes each problem's files as the program does.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "sheaf/formats/fem_files.hpp"
#include "sheaf/formats/gp_file.hpp"
#include "sheaf/formats/kde_files.hpp"
#include "sheaf/formats/linear_files.hpp"
#include "sheaf/formats/scan_files.hpp"
#include "sheaf/formats/track_files.hpp"
#include "sheaf/solvers/gp/gp.hpp"
#include "support/files.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

using namespace formats;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

auto has_code(const std::string& code) { return testing::Contains(Field(&Note::code, code)); }

TableSource table_of(const Folder& folder, const std::string& text) {
  return table_files({{folder.write("a.csv", text)}});
}

void run_input(const Folder& folder, const std::string& yaml) {
  folder.write("in.yaml", yaml);
  ASSERT_EQ(run_sheaf(folder, "run in.yaml --space openmp --output out").status, 0);
}

TEST(ProblemFiles, ALinearSystemHasTheReadersNotesAndShapeChecks) {
  const Folder folder;
  const InputFile a{folder.write(
      "a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 1\n1 1 1\n2 2 4\n")};
  const InputFile b{folder.write("b.mtx", "%%MatrixMarket matrix array real general\n2 1\n2\n8")};
  const SystemMatrix matrix = read_system_matrix(a);
  const SystemVectors rhs = read_system_vectors(b, 2);
  EXPECT_THAT(matrix.notes, has_code("repeated_entries"));
  EXPECT_THAT(rhs.notes, has_code("unterminated_file"));
  EXPECT_THAT(solve_linear(Space::openmp, {matrix.arrays.spans(), rhs.values}).solution,
              testing::Pointwise(testing::DoubleNear(1e-14), {1, 2}));
  EXPECT_THAT(thrown_by<InputError>([&] { return read_system_vectors(b, 3); }),
              HasSubstr("b.mtx:2: this has 2 rows, but the matrix has 3"));
}

TEST(ProblemFiles, AFemStateIsTheProgramsFile) {
  const Folder folder;
  run_input(folder,
            "problem: fem\nmesh: {box: {size: [1, 1], cells: [2, 2]}}\nphysics: poisson\n"
            "boundary: [{exterior: true, value: 0}]\n");
  const Mesh mesh = make_box({{1, 1}, {2, 2}, default_element(2)});
  FemProblem problem{.materials = {{}}, .boundaries = {{.exterior = true, .fixed = {0.0}}}};
  const FemState state = solve_fem(Space::openmp, mesh, problem, {.details = true}).state;
  const auto path_for = [&](const std::string& name) { return folder / name; };
  EXPECT_EQ(write_fem_state(path_for, "own", mesh, problem.physics, state), "own.vtu");
  EXPECT_EQ(read_file(folder / "own.vtu"), read_file(folder / "out/solution.vtu"));
  const FemState moved{.values = {3, 4}, .derived = {2, 0, 0, 0, 0, 0}};
  const auto [field, derived] = magnitudes_of(moved, Physics::plane_stress);
  EXPECT_THAT(field, ElementsAre(5));
  EXPECT_THAT(derived, ElementsAre(testing::DoubleEq(2)));
  EXPECT_THAT(thrown_by([&] { return magnitudes_of(moved, Physics::elasticity); }),
              HasSubstr("not of this physics"));
  EXPECT_THROW(write_fem_state(path_for, "own", mesh, Physics::plane_stress, state),
               std::invalid_argument);
}

TEST(ProblemFiles, GpRowsKeepTheirNamesNotesAndLines) {
  const Folder folder;
  const TableSource table = table_of(folder, "X;y;e\n0;1;0,1\n1;;0,1\n2;0;0,3\n");
  const GpTable read = read_gp_table(table, {{"x"}, "y", "e"});
  EXPECT_THAT(read.file.data.input_names, ElementsAre("X"));
  EXPECT_THAT(read.file.data.noise_variance, ElementsAre(0.1, 0.3));
  EXPECT_THAT(read.notes, has_code("dropped_rows"));
  GaussianProcess process(Space::openmp, read.file.data, read.file.model);
  EXPECT_THAT(process.predict({{1.0}}).notes, has_code("mean_noise"));
  EXPECT_THAT(thrown_by([&] { return read_gp_table(table, {{"x"}, "y"}, GpTransform::log); }),
              HasSubstr("a.csv:4: the target is 0"));
  EXPECT_THROW(static_cast<void>(read_gp_table(table, {{"x"}, "X"})), DataError);
}

TEST(ProblemFiles, ADensityIsTheProgramsFile) {
  const Folder folder;
  const TableSource table = table_of(folder, "lat,longitude\n10,20\n15,25\n-40,100\n");
  run_input(
      folder,
      "problem: spherical_kde\ndata: {file: a.csv, latitude: lat}\nkernel: {bandwidth: 30}\n");
  const KdeInput read = read_direction_table(table, {{"latitude", "lat"}});
  const KdeResult result = SphericalKde(Space::openmp, KdeData{read.directions()}).estimate({});
  write_density_table(folder / "density.csv", {}, result);
  write_modes_table(folder / "modes.csv", {}, result);
  for (const std::string name : {"density.csv", "modes.csv"})
    EXPECT_EQ(read_file(folder / name), read_file(folder / ("out/" + name))) << name;
  EXPECT_THAT(thrown_by([&] { return read_direction_table(table, {{"lat", "lat"}}); }),
              HasSubstr("no column has the role 'lat'"));
  EXPECT_THAT(thrown_by([&] { return read_direction_table({}); }), HasSubstr("no source"));
  const KdeOptions coarse{.grid = {4, 8}};
  EXPECT_THROW(write_density_table(folder / "no.csv", coarse, result), std::invalid_argument);
  EXPECT_THROW(write_modes_table(folder / "no.csv", {}, {}), std::invalid_argument);
  EXPECT_THROW(write_density_netcdf(folder / "no.nc", {}, {}, result), std::invalid_argument);
}

TEST(ProblemFiles, AScanOfSatscansFilesIsThePrograms) {
  const Folder folder;
  const SatscanFiles files{
      .coordinates = InputFile{folder.write("a.geo", "A 0 0\nB 1 0\nC 5 0\nD 9 0\nE 9 4\n")},
      .cases = InputFile{folder.write(
          "a.cas", "A 9 2024/3\nB 7 2024/3\nC 2 2024/1\nD 1 2024/2\nE 2 2024/4\n")},
      .population = InputFile{
          folder.write("a.pop", "A 2024 90\nB 2024 80\nC 2024 99\nD 2024 70\nE 2024 95\n")}};
  run_input(folder,
            "problem: scan\nmodel: poisson\nanalysis: retrospective\n"
            "period: {from: 2024-01, to: 2024-04, step: 1 month}\ndata: {coordinates: a.geo, "
            "cases: a.cas, population: a.pop, coordinate_system: cartesian}\n");
  ScanReadOptions reading{.analysis = ScanAnalysis::retrospective,
                          .period = {{"2024-01", "2024-04", "1 month"}}};
  const ScanInput input = read_satscan_files(files, reading);
  const ScanResult result =
      solve_scan(Space::openmp, input.data,
                 {.analysis = reading.analysis, .max_duration = input.max_duration("50%")});
  write_clusters_table(folder / "clusters.csv", input, result);
  write_locations_table(folder / "locations.csv", input, result);
  write_clusters_geojson(folder / "clusters.geojson", input, result);
  for (const std::string name : {"clusters.csv", "locations.csv", "clusters.geojson"})
    EXPECT_EQ(read_file(folder / name), read_file(folder / ("out/" + name))) << name;
  EXPECT_EQ(nlohmann::json::parse(clusters_as_json(input, result))[0]["start"], "2024-03-01");
  const ScanResult spatial = solve_scan(Space::openmp, input.data, {});
  EXPECT_FALSE(nlohmann::json::parse(clusters_as_json(input, spatial)).at(0).contains("start"));

  std::vector others(3, input);
  others[0].data.locations.pop_back();
  others[1].data.boundaries.pop_back();
  others[2].data.centers = {{0, 0, 0}};
  for (const ScanInput& other : others) {
    for (const auto write : {write_clusters_table, write_locations_table, write_clusters_geojson})
      EXPECT_THROW(write(folder / "no.csv", other, result), std::invalid_argument);
  }

  reading.period->step = "1 fortnight";
  EXPECT_THAT([&] { return read_satscan_files(files, reading); },
              testing::Throws<DataError>(testing::Property(&DataError::subject, "period.step")));
}

TEST(ProblemFiles, WhatTheScanRefusesIsTracedToItsLine) {
  const Folder folder;
  const ScanInput input =
      read_scan_table(table_of(folder, "x,cases,population\n0,1,10\n\n1,2.5,10\n"), {}, {});
  EXPECT_THAT(input.notes, has_code("one_dimension"));
  try {
    FAIL() << plan_scan(Space::openmp, input.data, {}).cases << " cases were taken";
  } catch (const DataError& error) {
    EXPECT_EQ(error.subject(), "cases");
    EXPECT_THAT(error.position(), ElementsAre(1));
    EXPECT_THAT(thrown_by<InputError>([&] { input.locate(error); }), HasSubstr("a.csv:4: "));
  }
  EXPECT_NO_THROW(input.locate(ScanDataError(ScanDataError::Part::cases, 2, "in no file")));
  EXPECT_THAT(
      thrown_by([&] { return read_scan_table(table_of(folder, "x\n"), {{"latitude", "x"}}, {}); }),
      HasSubstr("no column has the role 'latitude'"));
}

TEST(ProblemFiles, TracksAreReadAnsweredAndSavedAsByTheProgram) {
  const Folder folder;
  const TableSource table = table_of(folder,
                                     "vehicle,time,latitude,longitude\nbus,2026-01-01 "
                                     "12:01,0,0.001\nbus,2026-01-01 12:00,0,0\nvan,,1,1\n");
  run_input(folder,
            "problem: tracks\ndata: {file: a.csv, time_zone: Europe/Paris}\noutput: {store: true}\n"
            "queries: [{name: q, targets: {file: a.csv}, radius: 500}]\n");
  TrackInput input = read_track_table(table, {.times = {"Europe/Paris"}});
  TrackStore store(Space::openmp, std::move(input.points));
  EXPECT_EQ(store.times().missing, 1);
  EXPECT_EQ(format_time(store.times().range->front()), "2026-01-01T11:00:00Z");

  const TargetTable targets = read_target_table(table, {}, 500);
  const TrackQuery query{targets.targets};
  TrackAnswer answer{store.search(query), store.hits()};
  answer.visits = find_visits(answer.hits);
  const std::array<TrackOutput, 3> outputs{
      {{TrackOutput::Rows::hits, folder / "q.hits.csv"},
       {TrackOutput::Rows::counts, folder / "q.counts.csv"},
       {TrackOutput::Rows::visits, folder / "q.visits.geojson"}}};
  TrackWriter(input.names).write(outputs, query, targets.names, answer);
  save_track_store(folder / "tracks.store", store, input.names);
  for (const std::string name : {"q.hits.csv", "q.counts.csv", "q.visits.geojson", "tracks.store"})
    EXPECT_EQ(read_file(folder / name), read_file(folder / ("out/" + name))) << name;
  EXPECT_EQ(read_track_files(std::array{InputFile{folder / "tracks.store"}}).names, input.names);
  EXPECT_THROW(
      TrackWriter(std::span(input.names).first(1)).write(outputs, query, targets.names, answer),
      std::invalid_argument);
  const TrackWriter writer(input.names);
  writer.write(std::span(outputs).subspan(1, 1), query, targets.names, {answer.counts});
  EXPECT_THROW(writer.write(outputs, query, targets.names, {answer.counts, {}, answer.visits}),
               std::invalid_argument);
  ++answer.counts.hits_per_target[0];
  EXPECT_THROW(writer.write(outputs, query, targets.names, answer), std::invalid_argument);
  EXPECT_THROW(save_track_store(folder / "tracks.store", store, std::span(input.names).first(1)),
               std::invalid_argument);
  EXPECT_EQ(read_file(folder / "tracks.store"), read_file(folder / "out/tracks.store"));
  EXPECT_THAT(thrown_by([&] { return read_target_table(table, {}, -1); }),
              HasSubstr("without their own"));
}

}  // namespace
}  // namespace sheaf::test
