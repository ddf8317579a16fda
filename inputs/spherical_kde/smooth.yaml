# The same directions with a smooth kernel, whose width the data choose.
problem: spherical_kde
data: {file: poles.csv}
kernel: {type: von_mises_fisher, kappa: cross_validation}
