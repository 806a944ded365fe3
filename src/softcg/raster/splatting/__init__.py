"""Gaussian splatting (Kerbl et al., 2023): `project`, sort and `blend`, and then `driver` joins it with the meshes."""
