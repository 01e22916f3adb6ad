"""moto, made as strict as AWS where tags, describes and refreshes are concerned, and given instance refresh."""
