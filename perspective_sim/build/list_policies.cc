// SPDX-License-Identifier: BSD-3-Clause
// Prints each policy of the library that is named, or of hw/, and under it each of its parameters:
//   policy NAME
//   parameter NAME USUAL LEAST MOST
#include <iostream>

#include "hw/scheme.hh"

int main(int argc, char **argv) {
    for (const auto &[name, policy] : perspective::registeredSchemes(argc > 1 ? argv[1] : "")) {
        std::cout << "policy " << name << '\n';
        perspective::Declarations declared;
        policy.make(declared);
        for (const auto &parameter : declared.parameters()) {
            std::cout << "parameter " << parameter.name << ' ' << parameter.value << ' '
                      << parameter.range.least << ' ' << parameter.range.most << '\n';
        }
    }
}
