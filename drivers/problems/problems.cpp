#include "problems/fem/fem.hpp"
#include "problems/gp/gp.hpp"
#include "problems/kde/kde.hpp"
#include "problems/linear/linear.hpp"
#include "problems/scan/scan.hpp"
#include "problems/tracks/tracks.hpp"

namespace sheaf::run {

const std::vector<Problem>& problems() {
  static const std::vector<Problem> all{drivers::linear_problem(), drivers::fem_problem(),
                                        drivers::gp_problem(),     drivers::kde_problem(),
                                        drivers::scan_problem(),   drivers::tracks_problem()};
  return all;
}

}  // namespace sheaf::run
