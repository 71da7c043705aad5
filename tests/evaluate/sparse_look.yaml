# Poles and parked cars stand by the streets, and nothing else.
hills_m: 0
street: {built: 0, fenced: 0, plants_per_100_m: 0, parked: 0.5, pole_spacing_m: 40}
country: {built: 0, fenced: 0, plants_per_100_m: 0, parked: 0, pole_spacing_m: 1000}
