// Version 2 of a Gaussian process's model.json, and its packed columns.

#include <bit>
#include <random>

#include <gmock/gmock.h>

#include "sheaf/formats/detail/base64.hpp"
#include "sheaf/formats/detail/packed_numbers.hpp"
#include "sheaf/formats/gp_file.hpp"
#include "support/mutate.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

using namespace formats;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

std::string stored() { return read_file(SHEAF_SOURCE_DIR "/tests/stored/gp_model_2.json"); }

std::string refusal_of(const std::string& text) {
  try {
    static_cast<void>(parse_gp_file(text, "m.json"));
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Base64, GivesTheStandardsExamplesAndRefusesOtherText) {
  const std::vector<std::uint8_t> word{'f', 'o', 'o', 'b', 'a', 'r'};
  const std::array texts{"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
  for (int size = 0; size <= 6; ++size) {
    const std::vector<std::uint8_t> part(word.begin(), word.begin() + size);
    EXPECT_EQ(formats::detail::to_base64(part), texts.at(size));
    EXPECT_EQ(formats::detail::from_base64(texts.at(size)), part);
  }
  for (const char* text : {"Zg=", "Z===", "====", "Zg==Zg==", "Zm9\n", "Zm9\xFF"})
    EXPECT_FALSE(formats::detail::from_base64(text)) << text;
}

TEST(PackedNumbers, KeepEveryBitAtTheEdgesOfChunks) {
  std::mt19937_64 random(1);
  for (const std::size_t count : {1, 131071, 131072, 131073, 300000}) {
    std::vector<double> numbers(count);
    for (double& number : numbers) number = std::bit_cast<double>(random());
    for (const bool deflate : {true, false}) {
      const std::vector<std::string> chunks = formats::detail::pack_numbers(numbers, deflate);
      const std::vector<std::string_view> views(chunks.begin(), chunks.end());
      const std::vector<double> back = formats::detail::unpack_numbers(views, count);
      EXPECT_TRUE(std::ranges::equal(as_bytes(std::span(back)), as_bytes(std::span(numbers))));
      for (const std::size_t wrong : {count - 1, count + 1})
        EXPECT_THROW(formats::detail::unpack_numbers(views, wrong), std::invalid_argument);
    }
  }
}

TEST(GpModelFile, VersionTwoOpensWithAllItHolds) {
  const GpFile file = parse_gp_file(stored(), "m.json");
  using enum GpInputKind;
  EXPECT_THAT(file.data.input_kinds, ElementsAre(latitude, longitude, date, category));
  EXPECT_THAT(file.input_labels[3], ElementsAre("clay", "loam", "sand"));
  EXPECT_THAT(file.model.trend, ElementsAre(3));
  EXPECT_EQ(file.model.kernel.nu.value().value, 0.8);
  EXPECT_EQ(file.model.approximation.neighbors, 6);
  EXPECT_EQ(file.model.approximation.ordering, GpApproximation::Ordering::given);
  EXPECT_EQ(file.date_order, DateOrder::day_first);
  ASSERT_EQ(file.data.target.size(), 1001U);
  for (int i = 0; i < 1001; ++i) {
    EXPECT_EQ(file.data.inputs[0][i], i % 13);
    EXPECT_EQ(file.data.inputs[1][i], 175 + i % 11);
    EXPECT_EQ(file.data.inputs[2][i], 19742 + i % 7);
    EXPECT_EQ(file.data.target[i], i % 13 + i % 3 + i % 5 * 0.25);
  }
  // Another version of the compressor may give other bytes.
  json again = json::parse(gp_file_text(file)).flatten();
  const json all = json::parse(stored()).flatten();
  for (const auto& [key, value] : all.items()) {
    if (key.find("/chunks/") != std::string::npos) again.at(key) = value;
  }
  EXPECT_EQ(again, all);
}

TEST(GpModelFile, VersionTwoPredictsWhatItsRowsWereMadeOf) {
  const Folder folder;
  folder.write("m.json", stored());
  folder.write("in.yaml",
               "problem: gp\nmodel: {file: m.json}\npredict: {points: [[6, -178, 22/01/2024, "
               "clay], [6, 177, 2024-01-22, sand]]}\n");
  const Finished done = run_sheaf(folder, "run in.yaml");
  ASSERT_EQ(done.status, 0) << done.err;
  EXPECT_THAT(read_table(folder / "out/predictions.csv", {{"mean"}}).columns[0].numbers,
              ElementsAre(testing::DoubleNear(6.5, 0.3), testing::DoubleNear(8.5, 0.3)));
}

TEST(GpModelFile, AModelWithNothingNewStaysAtVersionOne) {
  GpFile file;
  file.data = {
      {std::vector<double>(2000)}, std::vector<double>(2000), {}, {}, {GpInputKind::number}};
  EXPECT_EQ(json::parse(gp_file_text(file))["target"]["values"].size(), 2000U);
  EXPECT_EQ(json::parse(gp_file_text(file))["format_version"], 1);
  file.model.approximation.type = GpApproximation::Type::vecchia;
  EXPECT_EQ(json::parse(gp_file_text(file))["format_version"], 2);
}

TEST(GpModelFile, BombsAreRefusedButDataThatAreAllAlikeAreNot) {
  GpFile file;
  const std::vector<double> zeros(2'200'000);
  file.data = {{zeros}, zeros};
  file.model.approximation.type = GpApproximation::Type::vecchia;
  EXPECT_EQ(parse_gp_file(gp_file_text(file), "m.json").data.target, zeros);

  json bomb = json::parse(stored());
  for (json& input : bomb["inputs"])
    input["values"].update(
        {{"count", zeros.size()}, {"chunks", formats::detail::pack_numbers(zeros)}});
  EXPECT_THAT(refusal_of(bomb.dump()), HasSubstr("expand beyond the limit of 256 times"));
  bomb["inputs"][0]["values"]["count"] = 100'000'001;
  EXPECT_THAT(refusal_of(bomb.dump()), HasSubstr("limit of 100 million numbers"));
  bomb["inputs"][0]["values"]["count"] = -1;
  EXPECT_THAT(refusal_of(bomb.dump()), HasSubstr("is not a count"));
}

TEST(GpModelFile, DamageIsRefusedOrLeavesTheNumbersAlone) {
  const std::string text = stored();
  json unlabelled = json::parse(text);
  unlabelled["inputs"][3]["labels"].erase(2);
  EXPECT_THAT(refusal_of(unlabelled.dump()), HasSubstr("a code without a label"));
  const std::vector<double> target = parse_gp_file(text, "m.json").data.target;
  std::mt19937 random(1);
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    try {
      EXPECT_EQ(parse_gp_file(mutate(text, random), "m.json").data.target, target);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace sheaf::test
