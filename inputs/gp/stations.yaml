# Made-up weather stations, in place and time. Height and ground cover shift the mean, and are not the kernel's inputs.
problem: gp
data:
  file: stations.csv
  latitude: lat
  longitude: lon
  inputs: [date]
  dates: [date]
  categories: [cover]
  target: temperature
mean: {linear: [height, cover]}
kernel: {type: matern, nu: {value: 1.2, fixed: true}}
cross_validation: {folds: 5, group: station}   # how well a station that was never seen is predicted
predict: {file: farms.csv, keep: [farm]}
