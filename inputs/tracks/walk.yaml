# A made-up walk: how near did it come to the hut?
problem: tracks
data: {file: walk.gpx}
queries:
  - {name: hut, targets: [{latitude: 46.505, longitude: 8.0005}], radius: 150}
