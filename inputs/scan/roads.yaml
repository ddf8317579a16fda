# The daily cases of outbreak.yaml, with windows that grow along roads, and each weekday's own level.
problem: scan
model: permutation
analysis: prospective
data: {cases: outbreak.cas, coordinates: outbreak.geo, coordinate_system: cartesian, network: outbreak.net}
period: {from: 2025-03-01, to: 2025-03-21, step: 1 day}
window: {max_radius: 6, max_duration: 7 days}
adjust: {day_of_week: true}
