/* SPDX-License-Identifier: GPL-2.0-only */
#define PERSPECTIVE_PUBLIC_VARIABLES
