#!/bin/sh
# What ttnn calls in place of the vendor's compiler, in the folder of each build. It compiles nothing:
# it notes the options, and makes a program whose text is the folder's name. See builds.py.
step=link output= rule= source= previous=
for word do
    case $previous in
        -o) output=$word ;;
        -MF) rule=$word ;;
    esac
    case $word in
        --version) echo "tensix-sim's stand-in"; exit ;;
        c++-header) step=header ;;
        -c) [ $step = header ] || step=compile ;;
        -*) ;;
        *.cc | *.cpp | *.c | *.h | *.hpp) source=$word ;;
    esac
    previous=$word
done
case $step in
    header)
        : > "$output"
        printf '%s: %s\n' "$output" "$source" > "${output%.*}.d" ;;
    compile)
        printf '%s\0' "$@" > "$output"
        printf '%s\0' "$@" > "${source##*/}.options"
        printf '%s: %s\n' "$output" "$source" > "$rule" ;;
    link)
        { cat "$0.elf" && printf '%-256s' "${PWD#"$TT_METAL_CACHE"/}"; } > "$output" ;;
esac
