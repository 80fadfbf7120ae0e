# Joins the files of src/export/page into one document, and writes that as a C array.
# Run as: cmake -DPAGE=FOLDER -DOUTPUT=FILE.c -P Page.cmake
cmake_minimum_required(VERSION 3.21)

# How a Content-Security-Policy names an inline text: by its SHA-256, in base64.
function(policy_source text result)
  set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  foreach(bit RANGE 0 255 6)
    math(EXPR at "${bit} / 4")
    string(SUBSTRING "${hex}0" ${at} 2 pair)
    math(EXPR digit "(0x${pair} >> (2 - ${bit} % 4)) & 63")
    string(SUBSTRING ${alphabet} ${digit} 1 letter)
    string(APPEND letters ${letter})
  endforeach()
  set(${result} "'sha256-${letters}='" PARENT_SCOPE)
endfunction()

# The modules become one, so their top-level names must differ. Only main.js acts as it loads.
file(GLOB modules RELATIVE ${PAGE} ${PAGE}/*.js)
list(REMOVE_ITEM modules main.js)
foreach(module ${modules} main.js)
  file(READ ${PAGE}/${module} text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND SCRIPT "\n${text}")
endforeach()
file(READ ${PAGE}/style.css STYLE)
policy_source("${SCRIPT}" SCRIPT_SOURCE)
policy_source("${STYLE}" STYLE_SOURCE)

file(READ ${PAGE}/index.html document)
string(CONFIGURE "${document}" document @ONLY)
string(HEX "${document}" bytes)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "#include \"export/html.h\"\n\nconst unsigned char tt_page[] = {\n${bytes}0};\n")
