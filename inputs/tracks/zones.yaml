# The vans again, between their reports: when did each enter the town, pass the market and cross the river?
problem: tracks
data: {file: vans.csv, latitude: lat, longitude: lon, time: stamp, time_zone: Europe/London, track: vehicle}
queries:
  - name: zones
    targets: {file: zones.geojson}
    interpolate: true
    match: all
    visit_ends: on_exit
    trips: true
