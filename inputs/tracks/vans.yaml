# Two made-up vans on a round: when was each at the depot or the market?
problem: tracks
data: {file: vans.csv, latitude: lat, longitude: lon, time: stamp, time_zone: Europe/London, track: vehicle}
queries:
  - name: stops
    targets:
      - {name: depot, latitude: 52, longitude: -1}
      - {name: market, latitude: 52, longitude: -0.96, radius: 500}
    radius: 300
  - name: early
    targets: [{name: depot, latitude: 52, longitude: -1}]
    radius: 300
    period: {to: 2026-06-01T08:30:00+01:00}
