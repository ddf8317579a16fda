# Two made-up couriers, one with a GPS jump: where did they stand and meet, and how far did they go?
problem: tracks
data: {file: couriers.csv, max_speed: 20}
queries:
  - {name: halts, stops: {diameter: 50, min_duration: 2 minutes}}
  - {name: meetings, encounters: {distance: 50, within: 10 seconds}}
  - {name: totals, summary: {}}
