# Repeated searches of random routes for the points near 500 stops.
problem: tracks
data: {generate: {points: 6000000, tracks: 2000, spread: 50000}}
queries: [&near {targets: {file: ../data/stops.csv}, radius: 50},
          *near, *near, *near, *near, *near, *near, *near, *near, *near, *near, *near, *near,
          *near, *near, *near, *near, *near, *near, *near, *near, *near, *near, *near, *near,
          *near, *near, *near, *near, *near, *near, *near, *near, *near, *near, *near, *near,
          *near, *near, *near, *near, *near, *near, *near, *near, *near, *near, *near, *near]
output: {hits: false, geojson: false}
