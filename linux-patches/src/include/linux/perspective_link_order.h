/* SPDX-License-Identifier: GPL-2.0-only */
#define PERSPECTIVE_LINK_ORDER
