"""GCAL, our name for the model of Tian and Zhu. Equation numbers are those of their paper."""
