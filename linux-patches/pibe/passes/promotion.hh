// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "profile.hh"

namespace pibe {

/**
 * Puts a comparison and a direct call ahead of an indirect call, for each of the hottest targets.
 * Gives the new calls.
 */
std::vector<Edge> promote(const std::vector<Edge> &indirect, double budget);

} // namespace pibe
