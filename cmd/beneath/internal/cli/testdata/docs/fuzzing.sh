put save.sh 'cat > "$1/$2"'
