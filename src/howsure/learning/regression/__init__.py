"""The default model of a variable: a penalised softmax regression on its parents, fitted once in each world."""
