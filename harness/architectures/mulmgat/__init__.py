"""MulM-GAT. Equation numbers are those of Fu et al., Sensors 20(17):4894, 2020."""
