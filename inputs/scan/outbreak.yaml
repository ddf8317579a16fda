# Made-up daily cases in SaTScan's formats. Wards 7, 8 and 12 have an outbreak from 19 March.
problem: scan
model: permutation
analysis: prospective
data: {cases: outbreak.cas, coordinates: outbreak.geo, coordinate_system: cartesian}
period: {from: 2025-03-01, to: 2025-03-21, step: 1 day}
window: {max_radius: 4, max_duration: 7 days}
