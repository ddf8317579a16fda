#include "sheaf/formats/deck/detail/model.hpp"

namespace sheaf::formats::detail::deck {

std::string in_deck_terms(std::string text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> phrases{
      {{"'formulation: enhanced' for quad4 and hex8", "C3D8I, CPE4I or CAX4I elements"},
       {"'formulation: enhanced'", "elements with incompatible modes, such as C3D8I"},
       {"tri6, quad8 or quad9 cells", "elements of 6 or 8 nodes"},
       {"tet10, hex20 or hex27 cells", "C3D10 or C3D20R elements"},
       {"'large_deflection: true' takes", "PERTURBATION, after a step with those loads, takes"},
       {"'large_deflection: true'", "NLGEOM"},
       {"; 'allow_tangled: true' in 'mesh' solves it as it is", ""},
       {"'absolute_zero: -273.15'", "*PHYSICAL CONSTANTS, ABSOLUTE ZERO=-273.15"},
       {"'distance' sets", "POSITION TOLERANCE sets"},
       {"'merge_nodes: true' in 'mesh'", "*TIE"}}};
  for (const auto& [key, keyword] : phrases) {
    if (const std::size_t at = text.find(key); at != std::string::npos)
      text.replace(at, key.size(), keyword);
  }
  return text;
}

}  // namespace sheaf::formats::detail::deck
