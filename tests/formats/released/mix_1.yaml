format: 1
description: The numbers are made up.
nodes:
  A:
    states: [low, medium, high]
    table: [0.2, 0.5, 0.3]
  B:
    states: [low, medium, high]
    table: [0.2, 0.5, 0.3]
  Top:
    states: [low, medium, high]
    parents: [A, B]
    ranked:
      weights: {A: 1.0, B: 1.0}
      function: {min: 3.0, max: 1.0}
      sd: 0.2
