#include "support/mutate.hpp"

#include <array>

namespace sheaf::test {

std::string mutate(std::string text, std::mt19937& random) {
  constexpr std::array tokens{"-1", "0",  "nan", "1e999", "2147483648", "99999999999999999999",
                              "\n", "\r", " ",   "%",     ",",          ":",
                              "[",  "{",  "&a",  "*a",    "---\n",      "\"",
                              ".",  "$",  "\xff"};
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t at = random() % (text.size() + 1);
    const std::size_t length = 1 + random() % 12;
    switch (random() % 8) {
      case 0:
        text.resize(at);
        break;
      case 1:
        text.erase(at, length);
        break;
      case 2:
        text.insert(at, text.substr(random() % (text.size() + 1), 3 * length));
        break;
      case 3:
        text.replace(at, 1, 1, static_cast<char>(random()));
        break;
      case 4:
      case 5:
        text.replace(at, 1, 1, static_cast<char>('0' + random() % 10));
        break;
      default:
        text.replace(at, length % 3, tokens[random() % tokens.size()]);
    }
  }
  return text;
}

}  // namespace sheaf::test
