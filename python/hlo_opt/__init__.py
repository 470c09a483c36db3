"""From JAX to hlo-opt and back."""

from ._save import save
from ._transform import HloOptError, transform

__all__ = ["HloOptError", "save", "transform"]
