// Bounds the time and the memory that the schemas of one request may take.

#pragma once

#include <stdexcept>
#include <string>

namespace schema {

class work_limit {
  public:
    // A step is about one byte that is read or written, so a small allocation counts as some dozens.
    static constexpr size_t STEPS = 300'000'000;

    void spend(double steps) {
        if ((spent += steps) > STEPS) {
            throw std::invalid_argument("the schema is too large: it takes more than " + std::to_string(STEPS) +
                                        " steps");
        }
    }

  private:
    double spent = 0;
};

} // namespace schema

// Called from common/json-schema.cpp
using hook_schema_work = schema::work_limit;
