# Flags among the libraries come after the link options of packages/natives, and so overrule them.
link_libraries(${NATIVES_LINK_LAST})
