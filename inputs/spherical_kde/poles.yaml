# Made-up directions: two clusters in a uniform background. Which of the peaks are chance?
problem: spherical_kde
data: {file: poles.csv}
kernel: {type: epanechnikov, bandwidth: 25}
significance: {replicates: 199}
