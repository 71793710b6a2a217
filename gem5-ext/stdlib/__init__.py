# SPDX-License-Identifier: BSD-3-Clause
"""`gem5.components.perspective`: a scheme and its guest, for a board of the user's own."""

from .exported import Exported

__all__ = ["Exported"]
